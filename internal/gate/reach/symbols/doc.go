// Package symbols finds what differs between two builds of a test binary's
// packages, and which functions can get to it.
//
// It compares compiled code, because source misleads both ways: a comment
// changes nothing, and two edited lines can change dozens of functions through
// inlining and escape analysis. It reads the object files in the archives that
// "go list -export" names. They are in the build cache already, so there is no
// extra compile, no link and no -S listing to parse. They cover assembly, and
// they refer to symbols by name rather than by address.
//
// # Method
//
//  1. Each archive is split into Go objects and native members (archive.go),
//     and each Go object is decoded (object.go).
//  2. Each named symbol is reduced to a digest of its bytes and relocations,
//     and the names that it refers to (summary.go). Literals and numbered
//     temporaries have no stable name, so their content is folded into the
//     symbols that use them. Line tables and debug information are left out.
//  3. The symbols of a side are joined by name (program.go).
//  4. A name whose digests differ is changed. Changed data spreads to the data
//     that points to it, and touches the functions that refer to any of that.
//     One search against the direction of the references then finds all that
//     can get to a change (diff.go).
//
// A changed function does not spread: the caller watches for its execution,
// at the entry points that [Addresses] gives.
//
// # Ruling out a benchmark
//
// Start-up code can leave a function or a value where any benchmark finds it.
// So a benchmark is ruled out only if [Diff.Reaches], [Diff.ReachesAtStart],
// [Diff.Startup] and [Diff.Native] are all false.
//
// # What object files do not show
//
//   - What the go command hands to the linker: -ldflags (-X too), build
//     information, and the GODEBUG defaults from go.mod and //go:debug lines.
//   - The content of libraries that cgo links against.
//   - Files that are opened and programs that are started at run time.
//   - State that one benchmark leaves for another.
//   - A //go:linkname in a package that is not compared, to a symbol that its
//     own package does not mark with one.
package symbols
