package config

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"

	"thrum/internal/answer"
)

// Price is an amount of money.
type Price float64

// UnmarshalYAML refuses 0,05 and $0.05, with a message that says how to write them.
func (p *Price) UnmarshalYAML(node *yaml.Node) error {
	price, err := strconv.ParseFloat(strings.TrimSpace(node.Value), 64)
	if inRange := price >= 0 && price <= 1e6; err != nil || !inRange {
		return atLine(node, fmt.Errorf("%q is not a price like 0.05, with a point and no currency sign", node.Value))
	}
	*p = Price(price)
	return nil
}

// Duration is a positive time with a unit. It is also a flag's value.
type Duration time.Duration

// Set reads text such as 30s or 7d.
func (d *Duration) Set(text string) error {
	duration, err := answer.ParseDuration(text)
	if err != nil || duration == 0 {
		return fmt.Errorf("%q is not a duration like 30s, 12h or 7d", text)
	}
	*d = Duration(duration)
	return nil
}

func (d *Duration) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

// Type names the value in help.
func (*Duration) Type() string { return "duration" }

// UnmarshalYAML implements yaml.Unmarshaler.
func (d *Duration) UnmarshalYAML(node *yaml.Node) error { return atLine(node, d.Set(node.Value)) }

// Count is a positive whole number.
type Count int

// UnmarshalYAML takes decimal digits only: YAML itself would read 010 as 8, and 2.5 as 2.
func (c *Count) UnmarshalYAML(node *yaml.Node) error {
	count, err := strconv.ParseInt(strings.ReplaceAll(strings.TrimSpace(node.Value), "_", ""), 10, 32)
	if err != nil || count < 1 {
		return atLine(node, fmt.Errorf("%q is not a whole number above 0", node.Value))
	}
	*c = Count(count)
	return nil
}

// Addresses are a list, or one string with commas. They are also a flag's value.
type Addresses []string

// Set adds the addresses in text.
func (a *Addresses) Set(text string) error {
	*a = append(*a, strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })...)
	return nil
}

func (a *Addresses) String() string { return strings.Join(*a, ",") }

// Type names the value in help.
func (*Addresses) Type() string { return "URL[,URL]" }

// UnmarshalYAML implements yaml.Unmarshaler.
func (a *Addresses) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return a.Set(node.Value)
	}
	var list []string
	if err := node.Decode(&list); err != nil {
		return err
	}
	return a.Set(strings.Join(list, ","))
}

// Texts are a list, or one item, which can hold spaces and commas. They are also a flag's value.
type Texts []string

// Set adds an item.
func (f *Texts) Set(name string) error {
	if name = strings.TrimSpace(name); name != "" {
		*f = append(*f, name)
	}
	return nil
}

func (f *Texts) String() string { return strings.Join(*f, ",") }

// Type names the value in help.
func (*Texts) Type() string { return "folder" }

// UnmarshalYAML implements yaml.Unmarshaler.
func (f *Texts) UnmarshalYAML(node *yaml.Node) error {
	list := []string{node.Value}
	if node.Kind != yaml.ScalarNode {
		if err := node.Decode(&list); err != nil {
			return err
		}
	}
	for _, name := range list {
		_ = f.Set(name) // it never fails
	}
	return nil
}

func atLine(node *yaml.Node, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("line %d: %w", node.Line, err)
}
