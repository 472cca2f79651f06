//go:build public

package safetensors

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestPublicFiles(t *testing.T) {
	checkAgainstOracle(t, readPublic(t, "safetensors/model.numpy.safetensors"))

	// These have types that the oracle lacks. The digest is of what Python's
	// safetensors.torch.load_file returns.
	const want = "aa20492efe7e144beed2475eaae213b17f31efbe4f5bab767c4c67cfd191f62c"
	for _, name := range []string{"model", "model.with_metadata"} {
		all, _, err := decode(t, readPublic(t, "safetensors/"+name+".safetensors"))
		digest := sha256.New()
		for _, key := range slices.Sorted(maps.Keys(all)) {
			fmt.Fprintf(digest, "%s %v%s", key, all[key], all[key].Bytes())
		}
		if got := fmt.Sprintf("%x", digest.Sum(nil)); err != nil || got != want {
			t.Errorf("%s: digest %s, error %v", name, got, err)
		}
	}
}

func readPublic(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(os.Getenv("PUBLIC"), path))
	if err != nil {
		t.Fatal(err)
	}
	return data
}
