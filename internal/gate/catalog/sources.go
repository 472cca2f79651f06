package catalog

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/internal/sys/checkout"
)

// source is what one file of the repository tells.
type source struct {
	digest [sha256.Size]byte
	// includes says that it includes a file that the build cache may not know of.
	includes bool
	links    bool // it can call a package that it does not import, by a linkname or from assembly
	caller   bool // it calls runtime.Caller
	// The rest is from Go files.
	paths              []string // the string literals that could be a part of a path
	opens, lists, runs bool
	// climbs says that it could find its way out of its own folder.
	climbs bool
	// program says that it may have a benchmarks.Program, and computesPackage that its Package may be no plain string.
	program, computesPackage bool
}

// sources reads each file once, however many test binaries have it.
type sources map[string]*source

var (
	include = regexp.MustCompile(`(?m)^[ \t/]*#[ \t]*(?:include|import|embed)[ \t]*("[^"\n]*"|<[^>\n]*>|\w+)|\.(?:incbin|include)\b`)
	// knownHeader is one of the package's own folder, which the go command hashes, or one of the system.
	knownHeader  = regexp.MustCompile(`^("[^/]*\.(h|hh|hpp|hxx)"|<[^.]*(\.(h|hh|hpp|hxx))?>)$`)
	setsPackage  = regexp.MustCompile(`\bPackage\s*[:=]`)
	namesPackage = regexp.MustCompile(`\bPackage:\s*"[^"]*"\s*[,}]`)
	// These are names of functions, in the standard library and by custom in others.
	opening  = regexp.MustCompile(`^(Open|Load|Stat$|Lstat$|Getwd$|ReadInConfig$)|(File|Files|Path|Dir)$`)
	listing  = regexp.MustCompile(`^(\w*\.(ReadDir|Readdir|Readdirnames|WalkDir|DirFS|OpenRoot|ParseDir|ImportDir|\w*Glob)|(filepath|afero|godirwalk|fastwalk)\.Walk|packages\.Load)$`)
	climbing = regexp.MustCompile(`^(\w*\.(Getwd|Getenv|LookupEnv|Executable|Caller)|(filepath|path)\.(Dir|Split|Abs)|packages\.Load|build\.\w+)$`)
)

func (cache *sources) read(path string) *source {
	if (*cache)[path] != nil {
		return (*cache)[path]
	}
	text, _ := os.ReadFile(path) // what cannot be read is for the build to report
	s := &source{digest: sha256.Sum256(text), caller: bytes.Contains(text, []byte("runtime.Caller("))}
	s.includes = slices.ContainsFunc(include.FindAllSubmatch(text, -1), func(match [][]byte) bool { return !knownHeader.Match(match[1]) })
	s.links = strings.HasSuffix(path, ".s") || bytes.Contains(text, []byte("//go:linkname"))
	if *cache == nil {
		*cache = sources{}
	}
	if (*cache)[path] = s; strings.HasSuffix(path, ".go") {
		s.scan(text)
		s.program = bytes.Contains(text, []byte(harnessModule+"/benchmarks")) && bytes.Contains(text, []byte("Program"))
		s.computesPackage = s.program && len(setsPackage.FindAll(text, -1)) > len(namesPackage.FindAll(text, -1))
	}
	return s
}

func (s *source) scan(text []byte) {
	var tokens scanner.Scanner
	tokens.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, 0)
	for previous, qualifier := token.ILLEGAL, ""; previous != token.EOF; {
		_, kind, literal := tokens.Scan()
		switch {
		case kind == token.STRING && len(literal) < 300:
			if value, err := strconv.Unquote(literal); err == nil && value != "" {
				s.paths = append(s.paths, value)
				s.climbs = s.climbs || slices.Contains(strings.Split(value, "/"), "..")
			}
		case kind == token.IDENT && previous == token.PERIOD && token.IsExported(literal):
			s.runs = s.runs || literal == "StartProcess" || literal == "ForkExec"
			s.lists = s.lists || listing.MatchString(qualifier+"."+literal)
			s.climbs = s.climbs || climbing.MatchString(qualifier+"."+literal)
			s.opens = s.opens || opening.MatchString(literal)
		}
		if previous = kind; kind == token.IDENT {
			qualifier = literal
		}
	}
}

func (s *side) owns(l *listed) bool { return checkout.Within(s.Root, l.Dir) }

// filesOf returns what a package of the repository is compiled from. The variant for a test binary includes its tests.
func (s *side) filesOf(l *listed) []string {
	if !s.owns(l) {
		return nil
	}
	return slices.Concat(l.GoFiles, l.nativeFiles(), l.SysoFiles, l.EmbedFiles)
}

// signature differs between the sides if anything does that the package's own compilation reads.
func (s *side) signature(l *listed, withTests bool) string {
	files := s.filesOf(l)
	if withTests {
		files = slices.Concat(files, l.TestGoFiles, l.XTestGoFiles, l.TestEmbedFiles, l.XTestEmbedFiles)
	}
	// The folder of a downloaded module holds its version.
	text := strings.TrimPrefix(l.Dir, s.Mirror(""))
	if l.Module != nil {
		text += " " + l.Module.GoVersion
	}
	digest := sha256.New()
	for _, name := range files {
		fmt.Fprintf(digest, "%q %x\n", name, s.sources.read(filepath.Join(l.Dir, name)).digest)
	}
	return fmt.Sprintf("%s %x", text, digest.Sum(nil))
}
