// Package config reads an instance's ConfigMap. Each part of Croft has its own section, in a file of its own.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	goyaml "go.yaml.in/yaml/v3"
	"sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// Name is the default name of the ConfigMap in the instance's namespace, and Key is that of its one entry.
const (
	Name = "croft"
	Key  = "config.yaml"
)

// Config is an instance's settings. A field that is zero is not set.
type Config struct {
	Delivery
	Tenancy Tenancy `json:"tenancy,omitzero"`
}

func (c Config) validate() error {
	return errors.Join(c.Delivery.validate(), c.Tenancy.validate())
}

// FromData reads the data of the ConfigMap.
func FromData(data map[string]string) (Config, error) {
	for key := range data {
		if key != Key {
			return Config{}, fmt.Errorf("unknown entry %q; the settings go in %s", key, Key)
		}
	}
	return Parse([]byte(data[Key]))
}

// Parse reads the text of config.yaml. A key that is unknown, repeated or in the wrong case is an error.
func Parse(text []byte) (Config, error) {
	var config Config
	if documents(text) > 1 {
		return config, fmt.Errorf("%s holds more than one YAML document; join them", Key)
	}
	encoded, err := yaml.YAMLToJSONStrict(text)
	if err == nil {
		var strict []error
		strict, err = json.UnmarshalStrict(encoded, &config)
		err = errors.Join(err, errors.Join(strict...), config.validate())
	}
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", Key, err)
	}
	return config, nil
}

// documents counts up to the last one that holds anything.
func documents(text []byte) int {
	decoder, last := goyaml.NewDecoder(bytes.NewReader(text)), 0
	for position := 1; ; position++ {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return last
		} else if err != nil {
			return position
		} else if document != nil {
			last = position
		}
	}
}
