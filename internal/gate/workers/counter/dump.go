package counter

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// addDump adds a file in callgrind's format, without compression, to the count. Functions of the
// binary are found by address, since callgrind's own call stack goes wrong where Go switches stacks.
func (p *program) addDump(count *plan.Count, dump string) error {
	if count.Costs == nil {
		count.Costs, count.Calls = map[plan.Instruction]int64{}, map[plan.Call]int64{}
	}
	var object, function, calledObject, calledFunction string
	var called *string // set by the line before a call's cost
	var sum int64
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
				return err
			}
			cost, _ := strconv.ParseInt(strings.TrimSpace(figure), 10, 64) // a cost of 0 is left out
			at, _ := locate(object, function, address)
			if called == nil {
				count.Costs[at] += cost
				sum += cost
			} else if *called != "" {
				count.Calls[plan.Call{From: at, To: *called}] += cost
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
			_, position, _ := strings.Cut(value, " ")
			address, _ := strconv.ParseUint(strings.TrimSpace(position), 0, 64)
			// A return after a switch of stacks is listed as a call into the middle of a function.
			if to, entry := locate(calledObject, calledFunction, address); entry {
				called = &to.Function
			} else {
				called = new(string)
			}
		case strings.HasPrefix(line, "totals:"):
			if total := strings.TrimSpace(strings.TrimPrefix(line, "totals:")); total != strconv.FormatInt(sum, 10) {
				return fmt.Errorf("its lines add up to %d instructions, and its total is %s", sum, total)
			}
			count.Total += sum
			return nil
		}
	}
	return fmt.Errorf("it ends after %d instructions, without a total: is the disk full?", sum)
}
