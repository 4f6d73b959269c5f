package tree

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// maxName leaves room for a suffix within the 255 bytes that file systems allow.
const maxName = 200

var windowsDevice = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)

// Names turns texts into file names that are safe, and distinct even where the
// file system ignores case.
type Names struct{ taken map[string]bool }

// For returns the name for a text. The same texts in the same order get the same names.
func (n *Names) For(text string) string {
	var safe strings.Builder
	for i, r := range text {
		inner := i > 0 && i < len(text)-1
		if safe.Len() < maxName && (unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) || r == '_' || (inner && (r == '.' || r == '-'))) {
			safe.WriteRune(r)
		} else if safe.Len() < maxName {
			safe.WriteByte('_')
		}
	}
	name := safe.String()
	if windowsDevice.MatchString(name) {
		name = "_" + name
	}
	stem, sum := name, sha256.Sum256([]byte(text))
	for ; (name == stem && (name != text || name == "")) || n.taken[folded(name)]; sum = sha256.Sum256(sum[:]) {
		name = fmt.Sprintf("%s_%x", stem, sum[:4])
	}
	if n.taken == nil {
		n.taken = map[string]bool{}
	}
	n.taken[folded(name)] = true
	return name
}

// folded is the same for names that macOS or Windows take for one.
func folded(name string) string { return strings.ToLower(norm.NFC.String(name)) }
