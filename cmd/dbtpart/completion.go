package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/urfave/cli/v3"
)

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "Print the completion script for a shell",
		ArgsUsage: "bash|zsh|fish|powershell",
		Description: `Examples:

   source <(dbtpart completion bash)
   dbtpart completion zsh > "${fpath[1]}/_dbtpart"
   dbtpart completion fish > ~/.config/fish/completions/dbtpart.fish
   dbtpart completion powershell | Out-String | Invoke-Expression`,
		Action: completion,
	}
}

// The scripts list the words themselves, so that pressing Tab runs no command but `ls`.
const (
	bashScript = `_dbtpart() {
  local words
  case "${COMP_WORDS[COMP_CWORD-1]}" in
    -s|--select|--exclude)
      # compgen -W would expand what a model's name holds.
      local name; COMPREPLY=()
      while IFS= read -r name; do
        [[ $name == "${COMP_WORDS[COMP_CWORD]}"* ]] && COMPREPLY+=("$(printf %%q "$name")")
      done < <(dbtpart ls --output name 2>/dev/null)
      return ;;
  esac
  case "$COMP_CWORD:${COMP_WORDS[1]}" in
    1:*) words='%s' ;;
%s  esac
  [[ $COMP_CWORD == 1 || ${COMP_WORDS[COMP_CWORD]} == -* ]] && COMPREPLY=($(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _dbtpart dbtpart
`
	zshScript = `#compdef dbtpart
_dbtpart() {
  case "${words[CURRENT-1]}" in
    -s|--select|--exclude) compadd -- ${(f)"$(dbtpart ls --output name 2>/dev/null)"}; return ;;
  esac
  [[ $CURRENT == 2 || $PREFIX == -* ]] || { _files; return }
  case "$CURRENT:${words[2]}" in
    2:*) compadd -- %s ;;
%s  esac
}
if [[ $funcstack[1] == _dbtpart ]]; then _dbtpart "$@"; else compdef _dbtpart dbtpart; fi
`
	powershellScript = `Register-ArgumentCompleter -Native -CommandName dbtpart -ScriptBlock {
  param($word, $ast)
  $words = switch ("$($ast.CommandElements[1])") {
    default { '%s' }
%s  }
  $words -split ' ' | Where-Object { $_ -like "$word*" }
}
`
	fishModels = "complete -c dbtpart -s s -l select -l exclude -x -a '(dbtpart ls --output name 2>/dev/null)'\n"
)

// fishCallBack matches the lines in which the library has Tab run dbtpart with a flag that it does not have.
var fishCallBack = regexp.MustCompile(`.*--generate-shell-completion.*\n`)

func completion(_ context.Context, c *cli.Command) error {
	var script, branch string
	switch c.Args().First() {
	case "bash":
		script, branch = bashScript, "    *:%s) words='%s' ;;\n"
	case "zsh":
		script, branch = zshScript, "    *:%s) compadd -- %s ;;\n"
	case "powershell":
		script, branch = powershellScript, "    '%s' { '%s' }\n"
	case "fish":
		script, err := c.Root().ToFishCompletion()
		if err == nil {
			script = fishCallBack.ReplaceAllString(script, "")
			_, err = fmt.Fprint(c.Writer, script+fishModels)
		}
		return err
	default:
		return errors.New("name a shell: dbtpart completion bash, zsh, fish or powershell")
	}
	var commands []string
	var branches strings.Builder
	for _, command := range c.Root().Commands {
		commands = append(commands, command.Name)
		var flags []string
		for _, flag := range command.VisibleFlags() {
			flags = append(flags, "--"+flag.Names()[0])
		}
		fmt.Fprintf(&branches, branch, command.Name, strings.Join(flags, " "))
	}
	_, err := fmt.Fprintf(c.Writer, script, strings.Join(commands, " "), branches.String())
	return err
}
