package record

// Sweep is one benchmark and unit over several sizes.
type Sweep struct {
	Package string `json:"package"`
	// Name has a * in place of the size.
	Name  string    `json:"name"`
	Unit  string    `json:"unit"`
	Sizes []float64 `json:"sizes"`
	// Base is nil unless each size has a value above zero there.
	Base *Fit `json:"base"`
	Head *Fit `json:"head"`
	// Changed says that the two sides are of different complexity.
	Changed bool `json:"changed"`
}

// Fit is the least-squares line of log cost over log size: cost = Factor * size^Exponent.
type Fit struct {
	Values   []float64 `json:"values"`
	Factor   float64   `json:"factor"`
	Exponent float64   `json:"exponent"`
	// Residual is the share by which a typical point is off the line (root mean square).
	Residual float64 `json:"residual"`
}
