package subject

// Unrelated is linked but never timed. The trial rewrites this file to move code and data.
func Unrelated(x int) int { return x }
