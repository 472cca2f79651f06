//go:build !amd64 || noasm

package gradient

func gradientSetVector[T Float](_, _ []T, _ T, _ *gradientSums) int { return 0 }

func gradientStreamVector[T Float](_, _ []T, _ T, _ *gradientSums) int { return 0 }

func gradientAddVector[T Float](_, _ []T, _ T, _ *gradientSums) int { return 0 }

func gradientDivideVector[T Float](_, _ []T, _ float64, _ *gradientSums) int { return 0 }

func gradientDistanceVector[T Float](_, _ []T, _ *gradientSums) int { return 0 }

func gradientGreatestWordVector[T Float](_ []T) (word uint32, n int) { return 0, 0 }

func gradientStreamCopyVector(_, _ []byte) int { return 0 }

func gradientVectorLen(int) int { return 0 }
