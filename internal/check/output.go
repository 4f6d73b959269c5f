package check

import (
	"fmt"
	"path/filepath"
	"strings"
)

func (r *Report) summary() string {
	findings, models := fmt.Sprintf("%d findings", len(r.Findings)), "models"
	if len(r.Findings) < 2 {
		findings = []string{"No findings", "1 finding"}[len(r.Findings)]
	}
	if r.Checked == 1 {
		models = "model"
	}
	return fmt.Sprintf("%s in %d partitioned %s.\n", findings, r.Checked, models)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Text gives each finding as file:line, with its fix on the next line.
func (r *Report) Text() string {
	var text strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintf(&text, "%s:%d: %s: %s: %s\n    fix: %s\n", f.File, f.Line, f.Rule, f.Model, oneLine(f.Message), oneLine(f.Fix))
	}
	return text.String() + r.summary()
}

var (
	escapeData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotations gives the findings as commands of GitHub Actions, which wants each
// path from the root of the repository. Without a root, paths stay as they are.
func (r *Report) Annotations(root string) string {
	var text strings.Builder
	for _, f := range r.Findings {
		if absolute, err := filepath.Abs(f.File); err == nil && root != "" {
			if relative, err := filepath.Rel(root, absolute); err == nil {
				f.File = filepath.ToSlash(relative)
			}
		}
		fmt.Fprintf(&text, "::error file=%s,line=%d,title=%s::%s\n", escapeProperty.Replace(f.File), f.Line,
			escapeProperty.Replace("dbtpart "+string(f.Rule)), escapeData.Replace(f.Model+": "+f.Message+"\nFix: "+f.Fix))
	}
	return text.String() + r.summary()
}
