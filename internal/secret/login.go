package secret

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// loginSetting matches a setting whose name speaks of a credential, and captures
// its value: in INI, TOML, YAML, JSON, XML, HCL, a PHP define or a yarnrc.
var loginSetting = sync.OnceValue(func() *regexp.Regexp {
	const name = `(?:pass(?:wd|word|phrase)?|pwd|secret|token|_auth|authident|authorization|credentials?|` +
		`(?:api|access|private|secret|account|license|signing|client|app|auth)[-_.]?key(?:[-_]?(?:base|data))?|bundle_\w+__\w+)`
	const sign = `(?:["']?[ \t]*(?:=>|[=:])|["'][ \t]*,|["'][ \t]+(?:value=)?|>)`
	return regexp.MustCompile(`(?i)` + name + sign + `[ \t]*["']?(?:(?:bearer|basic) )?([^\s"',;]+)`)
})

// tokenByHost matches Composer's way to give a token: under the name of a forge.
var tokenByHost = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:\w+-oauth|\w+-token|bearer)"\s*:\s*\{\s*"[^"]+"\s*:\s*"([^"]+)"`)
})

// HoldsLogin reports whether the text of a settings file gives a password, a
// token or a key, as opposed to saying where one is to be found.
func HoldsLogin(text string) bool {
	text = strings.ReplaceAll(text, "\x00", "") // Without its NULs, UTF-16 reads as any other text.
	return WithoutLogins(text) != text
}

// standIn is a value that isLiteral passes over, and that fits wherever a password does.
const standIn = "changeme"

// WithoutLogins replaces each login in the text of a settings file with a plain
// word. Unlike Redact it leaves no mark, so a program can still read the file.
func WithoutLogins(text string) string {
	var out strings.Builder
	done := 0
	for m := range matches(text) {
		out.WriteString(text[done:m.from] + standIn)
		done = m.to
	}
	text = out.String() + text[done:]
	return replaceSettings(text, func(string) string { return standIn })
}

// Logins lists the passwords and tokens that a settings file gives, for Redact to
// hide in other texts. It leaves out those that could be ordinary words there.
func Logins(text string) (values []string) {
	var settings strings.Builder
	for line := range strings.Lines(text) {
		if strings.ContainsAny(line, `=:>{"'`) { // The patterns are slow over a key's base64.
			settings.WriteString(line)
		}
	}
	replaceSettings(settings.String(), func(value string) string {
		if isNoWord(value) {
			values = append(values, value)
		}
		return value
	})
	return values
}

func isNoWord(value string) bool {
	hasDigit := strings.ContainsAny(value, "0123456789")
	return len(value) >= shortestKnown && hasDigit && strings.ContainsFunc(value, unicode.IsLetter)
}

// MayQuoteLogin reports whether a text could hold one of the values that Logins lists.
func MayQuoteLogin(text string) bool {
	for word := range strings.FieldsSeq(text) {
		if isNoWord(word) {
			return true
		}
	}
	return false
}

// replaceSettings passes the value of each setting that gives a credential through replace.
func replaceSettings(text string, replace func(value string) string) string {
	for _, pattern := range []*regexp.Regexp{tokenByHost(), loginSetting()} {
		var out strings.Builder
		done := 0
		for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
			if value, _, _ := strings.Cut(text[at[2]:at[3]], "</"); isLiteral(value) {
				out.WriteString(text[done:at[2]] + replace(value))
				done = at[2] + len(value)
			}
		}
		text = out.String() + text[done:]
	}
	return text
}

// isLiteral reports whether a setting's value could be the credential itself.
func isLiteral(value string) bool {
	if len(value) < 4 || strings.ContainsAny(value[:1], "<%{[(#") || isStandIn(value) {
		return false
	}
	lower := strings.ToLower(value)
	for _, reference := range []string{"env.", "env[", "env(", "env:", "os.environ", "var.", "your"} {
		if strings.Contains(lower, reference) {
			return false
		}
	}
	switch lower {
	case "true", "false", "null", "none", "root", "android":
		return false
	}
	return true
}
