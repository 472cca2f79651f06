package checkout

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func pointerTo(content string) string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d", sha256.Sum256([]byte(content)), len(content))
}

func TestBothSidesGetTheSameKindOfLFSFile(t *testing.T) {
	oid := fmt.Sprintf("%x", sha256.Sum256([]byte("old")))
	store := ".git/lfs/objects/" + oid[:2] + "/" + oid[2:4]
	point := func(content string) string { return "echo '" + pointerTo(content) + "' >d.bin\n" }
	const track = "echo '*.bin filter=lfs -text' >.git/info/attributes\n"
	committed := track + point("old") + "save\n"
	// The stand-in for git-lfs says so when it downloads.
	const online, offline = "cat >/dev/null; touch .git/downloaded; printf old", "false"
	edited := []string{"d.bin"}
	for name, c := range map[string]struct {
		script, smudge, want string
		changed              []string
		downloads            bool
	}{
		"not pulled":          {committed, online, pointerTo("old"), nil, false},
		"not pulled, edited":  {committed + point("new"), online, pointerTo("old"), edited, false},
		"not pulled, renamed": {committed + "git mv d.bin e.bin", online, pointerTo("old"), []string{"d.bin", "e.bin"}, false},
		"not pulled, moved":   {"printf old >d.bin && save\n" + track + point("old"), online, pointerTo("old"), nil, false},
		"pulled":              {committed + "printf old >d.bin", online, "old", nil, false},
		"edited, stored":      {committed + "printf new >d.bin && mkdir -p " + store + " && printf old >" + store + "/" + oid, online, "old", edited, false},
		"edited, online":      {committed + "printf new >d.bin", online, "old", edited, true},
		"edited, offline":     {committed + "printf new >d.bin", offline, "", nil, false},
		"edited, skip-smudge": {committed + "printf new >d.bin", "cat", "", nil, false},
		"deleted, offline":    {committed + "rm d.bin", offline, pointerTo("old"), edited, false},
	} {
		t.Run(name, func(t *testing.T) {
			repo := repoAfter(t, "", c.script+"\ngit config filter.lfs.required true && git config filter.lfs.smudge '"+c.smudge+"'")
			if c.want == "" {
				_, err := export(t, repo, "HEAD")
				cure(t, err, "d.bin is in Git LFS")
				return
			}
			base, _ := sides(t, repo, "HEAD", c.changed...)
			wantOutput(t, base, "cat d.bin", c.want)
			if _, err := os.Stat(filepath.Join(repo.Root, ".git", "downloaded")); (err == nil) != c.downloads {
				t.Errorf("downloaded: got %t, want %t", err == nil, c.downloads)
			}
		})
	}
}

func TestTheCureForMissingLFSContentWorks(t *testing.T) {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("git-lfs is not installed")
	}
	repo := repoAfter(t, "", `git lfs install --skip-smudge && git lfs track '*.bin'
		echo old >d.bin && echo same >same.bin && save && echo new >d.bin && save
		git clone --quiet "file://$PWD" ../clone && cd ../clone`)
	base, _ := sides(t, repo, "HEAD~1", "d.bin")
	wantOutput(t, base, "cat d.bin", pointerTo("old\n"))

	sh(t, repo.Root, "git lfs pull")
	_, err := export(t, repo, "HEAD~1")
	sh(t, t.TempDir(), cure(t, err, "d.bin"))
	base, _ = sides(t, repo, "HEAD~1", "d.bin")
	wantOutput(t, base, "cat d.bin same.bin", "old\nsame")

	sh(t, repo.Root, "rm -r .git/lfs/objects && git lfs install --force")
	base, _ = sides(t, repo, "HEAD~1", "d.bin")
	wantOutput(t, base, "cat d.bin same.bin", "old\nsame")
}
