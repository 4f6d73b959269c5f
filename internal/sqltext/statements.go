package sqltext

import "strings"

const spaces = " \t\n\v\f\r"

// Split returns the statements of sql, cut at the semicolons outside
// parentheses, without those and without surrounding space. Pieces that hold
// only comments are dropped.
func (d Dialect) Split(sql string) ([]string, error) {
	var statements []string
	start, depth, hasCode := 0, 0, false
	cut := func(end int) {
		if hasCode {
			statements = append(statements, strings.Trim(sql[start:end], spaces))
		}
		start, hasCode = end+1, false
	}
	err := d.Scan(sql, func(token Token) {
		switch {
		case token.Text == ";" && depth == 0:
			cut(token.Offset)
			return
		case token.Text == "(":
			depth++
		case token.Text == ")" && depth > 0:
			depth--
		}
		hasCode = hasCode || !token.IsBlank()
	})
	if err != nil {
		return nil, err
	}
	cut(len(sql))
	return statements, nil
}

// Terminate returns sql with one semicolon after its last statement, as its last
// byte. Comments are kept.
func (d Dialect) Terminate(sql string) string {
	sql = strings.TrimRight(sql, spaces)
	lastLine := strings.LastIndexByte(sql, '\n') + 1
	continuesLine := lastLine >= 2 && sql[lastLine-2] == '\\'
	if !continuesLine && !strings.ContainsAny(sql[lastLine:], ";-/#") {
		return sql + ";"
	}
	codeEnd := 0
	err := d.Scan(sql, func(token Token) {
		if !token.IsBlank() && token.Text != ";" {
			codeEnd = token.end()
		}
	})
	if err != nil { // the warehouse will say so
		return sql + "\n;"
	}
	var blanks strings.Builder
	var last Token
	_ = d.Scan(sql[codeEnd:], func(token Token) { // scanned without error above
		if token.IsBlank() {
			blanks.WriteString(token.Text)
		}
		if token.Kind == Comment {
			last = token
		}
	})
	sql = sql[:codeEnd] + strings.TrimRight(blanks.String(), spaces)
	switch {
	case last.Text == "" || strings.HasPrefix(last.Text, "/*"):
		return sql + ";"
	case strings.HasSuffix(sql, `\`): // ContinuedComments would join the next line to the comment
		return sql + " \n;"
	}
	return sql + "\n;"
}
