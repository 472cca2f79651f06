package counter

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// parseDump reads a file in callgrind's format, without compression. It also returns the functions that have called
// runtime.ReadMemStats. Functions are found by address, since callgrind's own names go wrong where Go switches stacks.
func (p *program) parseDump(dump string) (count plan.Count, readers []string, err error) {
	count.Costs, count.Calls = map[plan.Instruction]int64{}, map[plan.Call]int64{}
	var object, function, calledObject, calledFunction string
	var called *string // set by the line before a call's cost
	var calls string   // 0 for one that began before the last dump
	locate := func(object, function string, address uint64) (at plan.Instruction, entry bool) {
		if name, entry := p.functionAt(address); name != "" && filepath.Base(object) == filepath.Base(p.path) {
			return plan.Instruction{Function: name, Offset: int64(address - p.switches[mark][0])}, entry
		}
		return plan.Instruction{Function: fmt.Sprintf("%s [%s]", function, filepath.Base(object))}, true
	}
	for line := range strings.Lines(dump) {
		line = strings.TrimSpace(line)
		switch key, value, _ := strings.Cut(line, "="); {
		case strings.HasPrefix(line, "0x"):
			position, figure, _ := strings.Cut(line, " ")
			address, err := strconv.ParseUint(position, 0, 64)
			if err != nil {
				return count, nil, err
			}
			cost, _ := strconv.ParseInt(strings.TrimSpace(figure), 10, 64) // a cost of 0 is left out
			at, _ := locate(object, function, address)
			if called == nil {
				count.Costs[at] += cost
				count.Total += cost
			} else if *called != "" {
				count.Calls[plan.Call{From: at, To: *called}] += cost
			}
			if called != nil && *called == "runtime.ReadMemStats" && calls != "0" {
				readers = append(readers, at.Function)
			}
			called, calledObject = nil, object
		case key == "ob":
			object, calledObject = value, value
		case key == "fn":
			function = value
		case key == "cob":
			calledObject = value
		case key == "cfn":
			calledFunction = value
		case key == "calls":
			var position string
			calls, position, _ = strings.Cut(value, " ")
			address, _ := strconv.ParseUint(strings.TrimSpace(position), 0, 64)
			// A return after a switch of stacks is listed as a call into the middle of a function.
			if to, entry := locate(calledObject, calledFunction, address); entry {
				called = &to.Function
			} else {
				called = new(string)
			}
		case strings.HasPrefix(line, "totals:"):
			if total := strings.TrimSpace(strings.TrimPrefix(line, "totals:")); total != strconv.FormatInt(count.Total, 10) {
				err = fmt.Errorf("its lines add up to %d instructions, and its total is %s", count.Total, total)
			}
			return count, readers, err
		}
	}
	return count, nil, errors.New("it ends without a total: the disk may be full")
}
