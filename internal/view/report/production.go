package report

import (
	"fmt"
	"math"
	"path"
	"strconv"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/results"
)

// roughly keeps two digits of a share, and one below 1%, since both profiles are samples.
func roughly(share float64) string {
	percent, digits := math.Abs(100*share), 2
	if percent < 1 {
		digits = 1
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(percent, 'g', digits, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64) + "%"
}

func shareWords(share float64) string {
	if share == 0 {
		return "not in the profile"
	}
	return roughly(share) + " of the profile"
}

func effectWords(e *record.Effect) string {
	change, about := roughly(e.Change)+" slower", "about"
	if e.Change < 0 {
		change = roughly(e.Change) + " faster"
	}
	if e.AtLeast {
		change, about = "at least "+change, "at least"
	}
	if e.Share == 0 {
		return fmt.Sprintf("%s is %s, but has no samples in this profile: %s", path.Base(e.Function), change, e.Profile)
	}
	return fmt.Sprintf("%s is %s, which is %s %s of this profile: %s", path.Base(e.Function), change, about, roughly(e.Effect), e.Profile)
}

// effectOf words the effect of the rows of one cause: that of the lead, or else the first that is known.
func (d detailsByKey) effectOf(rows []results.Row) string {
	for _, row := range rows {
		if e := d.of(row).Production; e != nil {
			return effectWords(e)
		}
	}
	return ""
}
