package render

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/croft-dev/croft/internal/source"
)

// Shorter values are left in a message, which hiding them would make unreadable.
const (
	minSecret = 4
	minValue  = 8
)

const maxFailure = 3000

// secrets are the texts that the message of a failed render must not show.
type secrets []string

func (s *secrets) add(value any, atLeast int) {
	switch value := value.(type) {
	case map[string]any:
		for _, item := range value {
			s.add(item, atLeast)
		}
	case []any:
		for _, item := range value {
			s.add(item, atLeast)
		}
	case string:
		if len(strings.TrimSpace(value)) >= atLeast {
			*s = append(*s, value)
		}
	}
}

// addSecret takes a Secret that a chart has looked up, or a list of them.
func (s *secrets) addSecret(object map[string]any) {
	items, _ := object["items"].([]any)
	for _, item := range items {
		secret, _ := item.(map[string]any)
		s.addSecret(secret)
	}
	data, _ := object["data"].(map[string]any)
	for _, value := range data {
		encoded, _ := value.(string)
		decoded, _ := base64.StdEncoding.DecodeString(encoded)
		s.add(string(decoded), minSecret)
	}
}

func (s secrets) hide(message string) string {
	var forms []string
	for _, secret := range s {
		quoted := strconv.Quote(secret)
		forms = append(forms, quoted[1:len(quoted)-1], base64.StdEncoding.EncodeToString([]byte(secret)))
		if decoded, err := base64.StdEncoding.DecodeString(secret); err == nil {
			forms = append(forms, string(decoded))
		}
		forms = append(forms, strings.Split(secret, "\n")...)
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, form := range forms {
		if form = strings.TrimSpace(form); len(form) >= minSecret {
			message = strings.ReplaceAll(message, form, "***")
		}
	}
	message = strings.Join(strings.Fields(source.RedactAll(message)), " ")
	if len(message) > maxFailure {
		// The cause comes last in a chain of wrapped errors.
		message = strings.ToValidUTF8(message[:maxFailure/3]+" ... "+message[len(message)-2*maxFailure/3:], "")
	}
	return message
}
