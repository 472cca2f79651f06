package csv

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/tensor"
)

// describe returns all that a caller can see of a table but the notes.
func describe(t *testing.T, text string, opts Options, chunkBytes int) string {
	contents, err := parse(t.Context(), []byte(text), opts, func(int) int { return chunkBytes })
	if err != nil {
		if !errors.Is(err, format.ErrCorrupt) && !errors.Is(err, format.ErrUnsupported) {
			t.Errorf("an error of no kind: %v", err)
		}
		return "error: " + err.Error()
	}
	var parts []string
	for _, c := range contents.Columns {
		var values any
		switch c.Tensor.DType() {
		case tensor.Int64:
			values = tensor.MustValues[int64](c.Tensor)
		case tensor.Bool:
			values = tensor.MustValues[bool](c.Tensor)
		default:
			values = fmt.Sprint("f", tensor.MustValues[float64](c.Tensor))
		}
		parts = append(parts, fmt.Sprint(c.Name, "=", values))
	}
	for _, s := range contents.Skipped {
		parts = append(parts, s.Name+"! "+s.Reason)
	}
	return strings.Join(parts, " ")
}

func wide(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

const clean = "a=[1 3] b=f[2.5 -4]"

var cases = []struct {
	name, text string
	opts       Options
	want       string
}{
	{name: "plain", text: "a,b\n1,2.5\n3,-4\n", want: clean},
	{name: "no last newline", text: "a,b\n1,2.5\n3,-4", want: clean},
	{name: "BOM and CRLF", text: "\ufeffa,b\r\n1,2.5\r\n3,-4\r\n", want: clean},
	{name: "CR", text: "a,b\r1,2.5\r3,-4\r", want: clean},
	{name: "UTF-16", text: wide("\ufeffa\tb\r\n1\t2,5\r\n3\t-4\r\n"), want: clean},
	{name: "Windows-1252", text: "Gr\xf6\xdfe\n1\n", want: "Größe=[1]"},
	{name: "semicolons", text: "a;b\n1;2,5\n3;-4\n", want: clean},
	{name: "pipes", text: "a|b\n1|2.5\n3|-4\n", want: clean},
	{name: "Excel's hint", text: "sep=:\na:b\n1:2.5\n3:-4\n", want: clean},
	{name: "quotes", text: "\"a\",\"b\"\n\"1\",\"2.5\"\n\"3\", \"-4\" \n", want: clean},
	{name: "quoted decimal comma", text: "a,b\n1,\"2,5\"\n3,-4\n", want: clean},
	{name: "spaces", text: " a , b\n 1 ,\u00a02.5\n+3, −4 \n", want: clean},
	{name: "blank rows", text: "\n\na,b\n,\n1,2.5\n  \n\"\",\"\"\n3,-4\n\n", want: clean},
	{name: "spare columns", text: ",a,b,,\n,1,2.5,,\n,3,-4,,\n", want: clean},
	{name: "title", text: "Survey\n\na,b\n1,2.5\n3,-4\n", want: clean},
	{name: "padded title", text: "Survey;\nYear;2024\na;b\n1;2,5\n3;-4\n", want: clean},
	{name: "title with commas", text: "Survey, north, second run\na,b\n1,2.5\n3,-4\n", want: clean},
	{name: "comments", text: "# made today\n# a,b\n1,2.5\n3,-4\n", want: clean},
	{name: "units", text: "a,b\nkg,m\n1,2.5\n3,-4\n", want: clean},
	{name: "total", text: "a,b\n1,2.5\n3,-4\nTotal,-1.5\n,\n", want: clean},
	{name: "total as data", text: "t,a\ntotal,1\ntotal,2\n", want: `a=[1 2] t! line 2: "total" is not a number`},
	{name: "counted names", text: "y,0,1\n7,8,5\n", want: "y=[7] 0=[8] 1=[5]"},
	{name: "mistake or header", text: "#DIV/0!,1.5\n2,3\n4,5\n", want: "error: line 1 mixes words and numbers…"},
	{name: "lines to skip", text: "x,y\n9,9\na,b\n1,2.5\n3,-4\n", opts: Options{SkipLines: 2}, want: clean},
	{name: "delimiter given", text: "a b\n1 2.5\n3 -4\n", opts: Options{Delimiter: ' '}, want: clean},
	{name: "no header", text: "1,2.5\n3,-4\n", want: "column_1=[1 3] column_2=f[2.5 -4]"},
	{name: "title and no header", text: "Survey\n1;2,5\n3;-4\n", want: "column_1=[1 3] column_2=f[2.5 -4]"},
	{name: "no header, with text", text: "1,x\n2,y\n", want: `column_1=[1 2] column_2! line 1: "x" is not a number`},
	{name: "header only", text: "a,b\n", want: "a=f[] b=f[]"},
	{name: "pandas' index", text: ",a\n0,5\n1,6\n", want: "a=[5 6]"},
	{name: "repeated names", text: "a,a,a_2\n1,2,3\n", want: "a=[1] a_3=[2] a_2=[3]"},
	{name: "missing", text: "a,b,c\n1,NA,true\n,2,\n3,#N/A,FALSE\n", want: "a=f[1 NaN 3] b=f[NaN 2 NaN] c=f[1 NaN 0]"},
	{name: "missing in one column", text: "a\n1\n\"\"\n\n2\n", want: "a=f[1 NaN 2]"},
	{name: "bools and infinities", text: "a,b\nTrue,inf\nfalse,-Infinity\n", want: "a=[true false] b=f[+Inf -Inf]"},
	{name: "thousands", text: "a;b\n1.234.567;1.234,5\n1.000;2 000,25\n", want: "a=[1234567 1000] b=f[1234.5 2000.25]"},
	{name: "quoted thousands", text: "a,b\n\"1,234\",0.5\n", want: "a=[1234] b=f[0.5]"},
	{name: "three decimals", text: "a,b\n1.234,5.678\n", want: "a=f[1.234] b=f[5.678]"},
	{name: "large integers", text: "a\n9007199254740993\n-9223372036854775808\n", want: "a=[9007199254740993 -9223372036854775808]"},
	{name: "text with line breaks", text: "a,t\n1,\"x\n\"\"y\"\",\n2,z\"\n3,5\" disk\n", want: `a=[1 3] t! line 2: "x\n\"\"y\"\",\n2,z" is not a number`},
	{name: "semicolon in text", text: "a,b,t\n1,2.5,x;y\n3,-4,x;y\n", want: clean + ` t! line 2: "x;y" is not a number`},

	{name: "typo in the first row", text: "a,b\n1,2.5x\n3,4\n5,6\n7,8\n", want: `a=[1 3 5 7] b! line 2: "2.5x" is not a number`},
	{name: "mixed marks", text: "a;b\n1;2,5\n2;3,5\n3;4.5\n", want: `a=[1 2 3] b! line 4: "4.5" is not a number`},
	{name: "bool among numbers", text: "a\n2\ntrue\n", want: `a! line 3: "true" is in a column of numbers`},
	{name: "large integer and a hole", text: "a\nNA\n9007199254740993\n", want: `a! line 3: "9007199254740993" would lose digits…`},
	{name: "beyond int64", text: "a\n1\n99999999999999999999\n", want: `a! line 3: "99999999999999999999" would lose digits…`},
	{name: "beyond float64", text: "a\n1\n1e999\n", want: `a! line 3: "1e999" is not a number`},

	{name: "doubtful comma", text: "a;b\n1;1,234\n", want: `error: line 2: "1,234" has three decimals or…`},
	{name: "doubtful point", text: "a;b\n1;1.234\n", want: `error: line 2: "1.234" has three decimals or…`},
	{name: "doubt settled", text: "a;b\n1;1,234\n", opts: Options{Decimal: ','}, want: "a=[1] b=f[1.234]"},
	{name: "one column or two", text: "a\n1,5\n2,25\n", want: `error: line 2: "1,5" is one number…`},
	{name: "one column", text: "a\n1,5\n2,25\n", opts: Options{Decimal: ','}, want: "a=f[1.5 2.25]"},
	{name: "numbered columns", text: "0,1\n0.5,2\n", want: "error: line 1: consecutive numbers…"},
	{name: "years as names", text: "land,2019,2020\nx,5,9\n", want: "error: line 1: consecutive numbers…"},
	{name: "header given", text: "0,1\n0.5,2\n", opts: Options{Header: new(true)}, want: "0=f[0.5] 1=[2]"},
	{name: "short row", text: "a,b,c\n1,2,3\n4,5,6\n7,8", want: "error: line 4 ends after 2 of the table's 3 columns"},
	{name: "short row of two", text: "a,b\n1,2\n3", want: "error: line 3 ends after 1 of…"},
	{name: "short first row", text: "a,b,c\n1,2\n4,5,6\n7,8,9\n", want: "error: line 2 ends after 2 of…"},
	{name: "long row", text: "a,b\n1,2\n3,4\n5,6,7\n", want: "error: line 4 has more cells…"},
	{name: "short header", text: "a,b\n1,2,3\n4,5,6\n", want: "error: line 2 has more cells…"},
	{name: "open quote", text: "a,b\n1,2\n3,\"x\n4,5\n", want: "error: line 3: a quote is never closed…"},
	{name: "stray quote", text: "a,b\n1,2\n3,\"x\n4,\"y\n", want: "error: line 3: a quote is closed in the middle of a cell on line 4"},
	{name: "pandas' numbered columns", text: ",0,1\n0,7,3\n1,4,9\n", want: "error: line 1 is unlike the rows below it…"},
	{name: "IDs as names", text: "gene,1001,1007\na,3,0\nb,1,2\nc,0,4\n", want: "error: line 1 is unlike the rows below it…"},
	{name: "wavelengths as names", text: "400,450,520\n0.3,0.1,0.2\n0.5,0.2,0.4\n", want: "error: line 1 is unlike the rows below it…"},
	{name: "numbers and spaces", text: "12 255 128\n34 100 200\n", want: "error: line 2: the spaces in…"},
	{name: "spaces as thousands", text: "12 255\n34 100\n", opts: Options{Delimiter: ';'}, want: "column_1=[12255 34100]"},
	{name: "pandas' two header rows", text: ",a,a\n,x,y\nid,,\n0,1,2.5\n1,3,-4\n", want: "id=[0 1] a=[1 3] a_2=f[2.5 -4]"},
	{name: "a row of NaN or a gap", text: "a,b\n1.0,2.5\n,\n3.0,-4.0\n", want: "error: line 3 has only empty cells…"},
	{name: "a row of NaN", text: "a,b\n1.0,2.5\n,\n", opts: Options{KeepEmpty: new(true)}, want: "a=f[1 NaN] b=f[2.5 NaN]"},
	{name: "a gap", text: "a,b\n1,2.5\n,\n3,-4\n", opts: Options{KeepEmpty: new(false)}, want: clean},
	{name: "R's row names", text: "\"a\"\t\"b\"\n\"1\"\t1\t2.5\n\"2\"\t3\t-4\n", want: clean},
	{name: "nothing", text: "\n \n", want: "error: there is no table…"},
}

func TestCases(t *testing.T) {
	for _, c := range cases {
		for _, size := range []int{1, 7, 1 << 20} {
			got := describe(t, c.text, c.opts, size)
			if start, cut := strings.CutSuffix(c.want, "…"); got != c.want && (!cut || !strings.HasPrefix(got, start)) {
				t.Errorf("%s, in chunks of %d:\n got %s\nwant %s", c.name, size, got, c.want)
				break
			}
		}
	}
}

func TestDashesUnderTheHeaderAreNoted(t *testing.T) {
	contents, err := Parse(t.Context(), []byte("a,b\n-,\n1,2\n3,4\n"), Options{})
	if err != nil || len(contents.Notes) != 1 || !strings.HasPrefix(contents.Notes[0], "line 2 is read as a row of missing values") {
		t.Errorf("got %+v, %v", contents, err)
	}
}

func TestADecimalCommaFarDownIsFound(t *testing.T) {
	got := describe(t, "a;b\n"+strings.Repeat("1;2\n", 3*sampleRecords)+"1;2,5\n", Options{}, 100)
	if !strings.HasSuffix(got, " 2 2 2.5]") {
		t.Errorf("got ...%s", got[max(0, len(got)-80):])
	}
}

func TestBlankLinesUnderAWideHeaderClaimLittleMemory(t *testing.T) {
	text := []byte(strings.Repeat("x,", 2000) + strings.Repeat("\n", 200_000))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if _, err := Parse(t.Context(), text, Options{}); err != nil {
		t.Fatal(err)
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 10<<20 {
		t.Errorf("allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

func TestLimits(t *testing.T) {
	row := strings.Repeat("1,", maxColumns-1) + "7"
	if got := describe(t, "x"+strings.Repeat(",x", 40_000)+"\r"+row[:80_001]+"\r", Options{}, 1<<20); !strings.HasSuffix(got, "x_40001=[1]") {
		t.Errorf("a wide table with CR line ends gave ...%s", got[max(0, len(got)-80):])
	}
	if got := describe(t, row, Options{}, 1<<20); !strings.HasSuffix(got, "column_250000=[7]") {
		t.Errorf("the widest table gave ...%s", got[max(0, len(got)-80):])
	}
	for want, text := range map[string]string{
		"line 2 has more cells than the limit of 250000 columns":   "title\n" + row + ",1\n",
		"line 1: the first row is longer than the limit of 16 MiB": strings.Repeat("x", maxHeaderBytes) + "\n1\n",
		"line 2: the first row is longer than the limit of 16 MiB": "\n" + strings.Repeat("x", maxHeaderBytes) + "\n1\n",
	} {
		if got := describe(t, text, Options{}, 1<<20); got != "error: "+want {
			t.Errorf("got %.80q, want %q", got, want)
		}
	}
	tall := strings.Repeat("1,2,3,5\n", 1<<20)
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(30 << 20))
	if got := describe(t, tall, Options{}, 1<<20); !strings.HasPrefix(got, "error: it needs 32 MiB of memory, and this process may use 30 MiB") {
		t.Errorf("got %.80q", got)
	}
}

// However the text is cut into chunks, the result must be the same.
func FuzzParse(f *testing.F) {
	for i, c := range cases {
		f.Add(c.text, uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		opts := Options{
			Delimiter: []rune{0, 0, ',', ' '}[choice&3],
			Decimal:   []rune{0, 0, ',', '.'}[choice>>2&3],
			Header:    []*bool{nil, nil, new(true), new(false)}[choice>>4&3],
		}
		if whole, cut := describe(t, text, opts, 1<<20), describe(t, text, opts, 1+int(choice>>6)*5); whole != cut {
			t.Errorf("%q:\nwhole %s\n  cut %s", text, whole, cut)
		}
	})
}
