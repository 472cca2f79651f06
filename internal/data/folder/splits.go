package folder

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// The rules are those of huggingface.co/docs/hub/datasets-file-names-and-splits, in any letter case.
// The Hub joins the spellings of a split. Here they stay apart, since eval beside test is another set.
var keywords = [][]string{
	{"train", "training"},
	{"validation", "valid", "val", "dev"},
	{"test", "testing", "eval", "evaluation"},
}

// splitColumn is the one partition of Hive that is a split.
const splitColumn = "split"

var shardName = regexp.MustCompile(`^([\w.]+)-\d{5}-of-\d{5}`)

// role returns the row of keywords that has the word, or the number of rows.
func role(word string) int {
	for i, spellings := range keywords {
		if slices.Contains(spellings, word) {
			return i
		}
	}
	return len(keywords)
}

func isKeyword(name string) bool { return role(strings.ToLower(name)) < len(keywords) }

// keywordIn returns the last keyword that stands as a word in a name, so that test_data_train.csv is for training.
func keywordIn(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
	for _, word := range slices.Backward(words) {
		if isKeyword(word) {
			return word
		}
	}
	return ""
}

// Splits divides the files of a data set.
type Splits struct {
	Names []string // training first; empty if the files have none
	// Of returns the split of a file, or "".
	Of func(name string) string
	// depth is that of the folders that are splits of images, or -1.
	depth int
}

// Find returns the splits that a name stands for: that of its own spelling, or else those of its meaning.
func (s Splits) Find(name string) []string {
	if i := slices.IndexFunc(s.Names, func(own string) bool { return strings.EqualFold(own, name) }); i >= 0 {
		return s.Names[i : i+1]
	}
	return slices.DeleteFunc(slices.Clone(s.Names), func(own string) bool {
		return !isKeyword(own) || role(own) != role(strings.ToLower(name))
	})
}

// Whole returns the one split of files that have none. It is for training, as on the Hub, unless its folder says otherwise.
func Whole(folderName string) Splits {
	name := "train"
	if isKeyword(folderName) {
		name = strings.ToLower(folderName)
	}
	return Splits{Names: []string{name}, Of: func(string) string { return name }, depth: -1}
}

// SplitsOfShards takes the rule that tells the most splits apart.
func SplitsOfShards(names []string) Splits {
	best := splitsBy(names, inFolders)
	if byName := splitsBy(names, inFileName); len(byName.Names) > len(best.Names) {
		best = byName
	}
	// Shards may have any split's name in the folder data, or beside a usual split.
	sharded := splitsBy(names, inShardName)
	inData := slices.ContainsFunc(names, func(name string) bool { return path.Dir(name) == "data" })
	if len(sharded.Names) > len(best.Names) && (inData || slices.ContainsFunc(sharded.Names, isKeyword)) {
		return sharded
	}
	return best
}

func splitsBy(names []string, of func(string) string) Splits {
	found := map[string]bool{}
	for _, name := range names {
		found[of(name)] = true
	}
	delete(found, "")
	inOrder := func(a, b string) int { return cmp.Or(cmp.Compare(role(a), role(b)), cmp.Compare(a, b)) }
	return Splits{Names: slices.SortedFunc(maps.Keys(found), inOrder), Of: of, depth: -1}
}

func inFileName(name string) string { return keywordIn(path.Base(name)) }

func inShardName(name string) string {
	if match := shardName.FindStringSubmatch(path.Base(name)); match != nil {
		return match[1]
	}
	return ""
}

func inFolders(name string) string {
	for _, dir := range foldersOf(name) {
		column, value, isPartition := strings.Cut(dir, "=")
		if isPartition && column == splitColumn {
			return value
		}
		if keyword := keywordIn(dir); keyword != "" && !isPartition {
			return keyword
		}
	}
	return ""
}

// SplitsOfImages asks for more than a keyword, since train and test_tube are also classes.
func SplitsOfImages(names []string) Splits {
	for depth, folders := range foldersByDepth(names) {
		exact, worded := 0, 0
		for dir := range folders {
			if isKeyword(dir) {
				exact++
			}
			if keywordIn(dir) != "" {
				worded++
			}
		}
		if exact < 2 && 2*worded <= len(folders) {
			continue
		}
		s := splitsBy(names, func(name string) string { return keywordIn(folderAt(name, depth)) })
		s.depth = depth
		return s
	}
	worded := 0
	for _, name := range names {
		if inFileName(name) != "" {
			worded++
		}
	}
	if s := splitsBy(names, inFileName); len(s.Names) > 1 && 2*worded > len(names) {
		return s
	}
	return Splits{depth: -1}
}

func foldersByDepth(names []string) (levels []map[string]bool) {
	for _, name := range names {
		for depth, dir := range foldersOf(name) {
			if depth == len(levels) {
				levels = append(levels, map[string]bool{})
			}
			levels[depth][dir] = true
		}
	}
	return levels
}

func folderAt(name string, depth int) string {
	if folders := foldersOf(name); 0 <= depth && depth < len(folders) {
		return folders[depth]
	}
	return ""
}
