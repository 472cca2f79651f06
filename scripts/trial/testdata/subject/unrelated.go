package subject

// Unrelated is linked but never run. The trial rewrites this file to move code and data.
func Unrelated(x int) int { return x }
