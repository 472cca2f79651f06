package subject

// Each edit sets another edition. That changes an operand in each piece of work
// below, so the gate must measure them all, and it changes no cost.
const edition = 1

// Each operation repeats one piece of work this often, so raising a number by
// 5% makes its benchmark 5% slower.
const (
	repeatsMatMul     = 100
	repeatsCholesky   = 100
	repeatsDot        = 100
	repeatsLogSumExp  = 100
	repeatsVariance   = 100
	repeatsQuantile   = 100
	repeatsJSONEncode = 20
	repeatsJSONDecode = 20
	repeatsSortInts   = 20
	repeatsSortWords  = 20
	repeatsDeflate    = 20
	repeatsInflate    = 20
	repeatsHash       = 100
	repeatsScan       = 20
	repeatsChase      = 100
	repeatsTree       = 20
	repeatsParallel   = 20
	repeatsReadFile   = 20
	repeatsSlowSetup  = 100
	repeatsLong       = 100
)
