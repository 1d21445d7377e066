package spec

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// shortestSecret keeps a header value such as 1 from blanking out every message.
const shortestSecret = 4

var (
	urlPassword     = regexp.MustCompile(`(?s)://[^:/]*:(.+)@`)
	secretParameter = regexp.MustCompile(`(?i)[?&;][\w-]*(?:password|pwd|passcode|passphrase|secret|token|key|sig|signature)=([^&]+)`)
	publicHeaders   = []string{"accept", "accept-encoding", "accept-language", "content-type", "user-agent"}
)

// Secrets lists every password, key, header value and webhook URL that resolves, both plain and
// URL-encoded. The longest come first, so that replacing them in order leaves no remainder.
func (p *Project) Secrets() []string {
	found := secretList{project: p}
	for _, connection := range p.allConnections() {
		found.address(connection)
	}
	found.address(p.Catalog)
	found.address(p.Mail.URL)
	for _, reader := range p.Readers {
		found.add(found.resolve(reader.Key))
	}
	for _, space := range p.Spaces {
		if space.OnFailure != nil {
			found.webhook(space.OnFailure.Webhook)
		}
		for _, dataset := range space.Datasets {
			if dataset.Escalation != nil {
				found.webhook(dataset.Escalation.Webhook)
			}
			for source := range dataset.Sources() {
				if source.URL != nil {
					found.request(source.URL)
				}
			}
		}
	}
	slices.SortFunc(found.texts, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.Compact(found.texts)
}

type secretList struct {
	project *Project
	texts   []string
}

// resolve gives nothing for a setting whose variable is unset: it has no secret to leak.
func (s *secretList) resolve(setting Setting) string {
	value, _ := s.project.Resolve(setting)
	return value
}

func (s *secretList) add(text string) {
	if text != "" {
		inURL := strings.TrimPrefix(url.UserPassword("", text).String(), ":")
		s.texts = append(s.texts, text, percentEncode(text), url.QueryEscape(text), inURL)
	}
}

func (s *secretList) address(setting Setting) {
	address := s.resolve(setting)
	for _, match := range append(secretParameter.FindAllStringSubmatch(address, -1), urlPassword.FindAllStringSubmatch(address, 1)...) {
		s.texts = append(s.texts, match[1])
		if plain, err := url.PathUnescape(match[1]); err == nil {
			s.add(plain)
		}
	}
	if parsed, err := url.Parse(address); err == nil {
		password, _ := parsed.User.Password()
		s.add(password)
	}
}

func (s *secretList) webhook(setting Setting) {
	s.address(setting)
	address := s.resolve(setting)
	s.add(address)
	// A short path such as /hook is no secret, and would blank out other text.
	if parsed, err := url.Parse(address); err == nil && len(parsed.RequestURI()) > 2*shortestSecret {
		s.add(parsed.RequestURI())
	}
}

func (s *secretList) request(source *URL) {
	s.address(source.Address)
	for header, setting := range source.Headers {
		if slices.Contains(publicHeaders, strings.ToLower(header)) {
			continue
		}
		value := s.resolve(setting)
		_, credential, _ := strings.Cut(value, " ")
		for _, text := range []string{value, credential} {
			if len(text) >= shortestSecret {
				s.add(text)
			}
		}
	}
}
