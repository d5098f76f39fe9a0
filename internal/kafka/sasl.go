package kafka

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// The SASL mechanisms that Sluice speaks.
const (
	Plain       = "PLAIN"
	Scram256    = "SCRAM-SHA-256"
	Scram512    = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
)

// Credentials are the settings of one SASL mechanism.
type Credentials struct {
	Name               string
	Username, Password string
	Token, TokenFile   string
	Extensions         map[string]string
}

// Mechanism gives what the client logs in with.
func (c Credentials) Mechanism() (sasl.Mechanism, error) {
	if c.Name == OAuthBearer {
		if (c.Token == "") == (c.TokenFile == "") {
			return nil, errors.New("OAUTHBEARER needs either token or token_file")
		}
		return oauth.Oauth(c.bearer), nil
	}
	if c.Username == "" || c.Password == "" {
		return nil, fmt.Errorf("%s needs a username and a password", c.Name)
	}
	switch c.Name {
	case Plain:
		return plain.Auth{User: c.Username, Pass: c.Password}.AsMechanism(), nil
	case Scram256:
		return scram.Auth{User: c.Username, Pass: c.Password}.AsSha256Mechanism(), nil
	case Scram512:
		return scram.Auth{User: c.Username, Pass: c.Password}.AsSha512Mechanism(), nil
	}
	return nil, fmt.Errorf("unknown mechanism %q", c.Name)
}

// bearer reads the file at each login, since tokens expire and whoever issues them rewrites it.
func (c Credentials) bearer(context.Context) (oauth.Auth, error) {
	if c.TokenFile == "" {
		return oauth.Auth{Token: c.Token, Extensions: c.Extensions}, nil
	}
	token, err := os.ReadFile(c.TokenFile)
	return oauth.Auth{Token: strings.TrimSpace(string(token)), Extensions: c.Extensions}, err
}
