package plan

// The functions that switch a benchmark's timer.
const (
	ResetTimer = "testing.(*B).ResetTimer"
	StartTimer = "testing.(*B).StartTimer"
	StopTimer  = "testing.(*B).StopTimer"
)

// The values of Job.Counter.
const (
	Perf      = "perf"
	Callgrind = "callgrind"
)

// Count is the instructions of one run's timed part.
type Count struct {
	Total int64
	// Costs divides Total, and Calls holds what each call has cost with its callees. Only callgrind has them.
	Costs map[Instruction]int64
	Calls map[Call]int64
}

// Instruction is a place in a binary.
type Instruction struct {
	// Function is the linker's symbol. That of a shared library ends with the library's name in brackets.
	Function string
	// Offset is as for worker.Request.Offsets. It is 0 in a shared library.
	Offset int64
}

// Call leads from an instruction to the entry of a function.
type Call struct {
	From Instruction
	To   string
}

// InstructionSamples is the sample type of a profile of counts.
const InstructionSamples = "instructions"

// Add adds another count of the same binary.
func (c *Count) Add(other Count) {
	if c.Total += other.Total; c.Costs == nil && other.Costs != nil {
		c.Costs, c.Calls = map[Instruction]int64{}, map[Call]int64{}
	}
	for at, cost := range other.Costs {
		c.Costs[at] += cost
	}
	for call, cost := range other.Calls {
		c.Calls[call] += cost
	}
}
