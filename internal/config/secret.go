package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"

	"thrum/collector/hadoop"
)

// Secret is written out, or as {file: PATH} or {env: NAME}.
type Secret struct{ Value, File, Env string }

// UnmarshalYAML quotes nothing in its error.
func (s *Secret) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		s.Value = node.Value
		return nil
	}
	var source map[string]string
	err := node.Decode(&source)
	if s.File, s.Env = source["file"], source["env"]; err != nil || len(source) != 1 || s.File+s.Env == "" {
		return atLine(node, errors.New("a secret is written in quotes, or as {file: PATH} or {env: NAME}"))
	}
	return nil
}

// read gives an environment variable's value if the secret is not set.
func (s Secret) read(key, fallback string) (string, error) {
	const maxBytes = 64 << 10
	switch {
	case s.Env != "" && os.Getenv(s.Env) == "":
		return "", fmt.Errorf("%s: the environment has no %s", key, s.Env)
	case s.Env != "":
		return os.Getenv(s.Env), nil
	case s.File == "" && s.Value == "":
		return os.Getenv(fallback), nil
	case s.File == "":
		return s.Value, nil
	}
	file, err := os.Open(s.File)
	if err != nil {
		return "", fmt.Errorf("%s: %w", key, err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(hadoop.Unicode(file), maxBytes+1))
	if err != nil {
		return "", fmt.Errorf("%s: %w", key, err)
	}
	value := strings.TrimSpace(string(text))
	if value == "" || len(text) > maxBytes || strings.ContainsAny(value, "\r\n\x00") {
		return "", fmt.Errorf("%s: %s must hold one line of text, of up to 64 KiB", key, s.File)
	}
	return value, nil
}
