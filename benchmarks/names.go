package benchmarks

import (
	"fmt"
	"reflect"
	"regexp"
	"runtime"
	"strconv"
	"strings"
)

// literal matches the name of a function literal, which shifts when another is added before it.
var literal = regexp.MustCompile(`\.func\d+|-range\d+`)

// variantNames returns a name for each value that is the same in every build and run.
// Values that have nothing of their own to go by are numbered from 1.
func variantNames[V any](values []V) []string {
	names, uses := make([]string, len(values)), map[string]int{}
	for i, value := range values {
		names[i] = nameOf(reflect.ValueOf(value))
		uses[names[i]]++
	}
	for i, value := range values {
		if names[i] == "" && holdsAddress(reflect.ValueOf(value), true) || uses[names[i]] > 1 && lacksText(reflect.ValueOf(value)) {
			names[i] = strings.TrimPrefix(names[i]+"-"+strconv.Itoa(i+1), "-")
		}
	}
	return names
}

// lacksText reports whether %v would print an address, or only braces.
func lacksText(v reflect.Value) bool {
	return holdsAddress(v, true) || reflect.Indirect(v).Kind() == reflect.Struct && reflect.Indirect(v).NumField() == 0 && !describesItself(v)
}

func describesItself(v reflect.Value) bool {
	return v.CanInterface() && (v.Type().Implements(reflect.TypeFor[fmt.Stringer]()) || v.Type().Implements(reflect.TypeFor[error]()) || v.Type().Implements(reflect.TypeFor[fmt.Formatter]()))
}

// holdsAddress follows package fmt, which looks behind a pointer only at the top.
func holdsAddress(v reflect.Value, top bool) bool {
	if !v.IsValid() || describesItself(v) {
		return false
	}
	switch v.Kind() {
	case reflect.Pointer:
		composite := map[reflect.Kind]bool{reflect.Struct: true, reflect.Slice: true, reflect.Array: true, reflect.Map: true}[v.Type().Elem().Kind()]
		return !v.IsNil() && (!top || !composite || holdsAddress(v.Elem(), false))
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return !v.IsNil()
	case reflect.Interface:
		return holdsAddress(v.Elem(), false)
	case reflect.Struct:
		for i := range v.NumField() {
			if holdsAddress(v.Field(i), false) {
				return true
			}
		}
	case reflect.Slice, reflect.Array, reflect.Map:
		for key, element := range v.Seq2() {
			if holdsAddress(key, false) || holdsAddress(element, false) {
				return true
			}
		}
	}
	return false
}

// nameOf keeps what %v prints wherever that is stable, since histories and policies know benchmarks by name.
func nameOf(v reflect.Value) string {
	if !v.IsValid() {
		return fmt.Sprint(nil)
	}
	if !lacksText(v) {
		return fmt.Sprint(v)
	}
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Func:
		name := strings.TrimSuffix(strings.ReplaceAll(runtime.FuncForPC(v.Pointer()).Name(), "[...]", ""), "-fm")
		if literal.MatchString(name) {
			return ""
		}
		return name[strings.LastIndex(name, ".")+1:]
	case reflect.Struct:
		return structName(v)
	case reflect.Chan, reflect.UnsafePointer, reflect.Slice, reflect.Array, reflect.Map, reflect.Pointer, reflect.Interface:
		return ""
	}
	return fmt.Sprint(v)
}

// structName is a field called name, or else the fields that have a name, or else the type.
func structName(v reflect.Value) string {
	var parts []string
	for i := range v.NumField() {
		switch field := v.Field(i); {
		case strings.EqualFold(v.Type().Field(i).Name, "name") && field.Kind() == reflect.String:
			return field.String()
		case field.IsZero():
		case field.Kind() == reflect.Func && nameOf(field) != "":
			parts = append(parts, nameOf(field))
		case !holdsAddress(field, false):
			parts = append(parts, fmt.Sprint(field))
		}
	}
	if len(parts) == 0 {
		name, _, _ := strings.Cut(v.Type().Name(), "[")
		return name
	}
	return strings.Join(parts, ",")
}
