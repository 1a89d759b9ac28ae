package state

import (
	"fmt"

	"github.com/croft-dev/croft/internal/delivery/desired"
	"github.com/croft-dev/croft/internal/kube/packed"
)

// unpack fails with ErrDamaged.
func unpack(data []byte, value any) error {
	if err := packed.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return nil
}

func unpackRender(data []byte) (*desired.Render, error) {
	var render desired.Render
	if err := unpack(data, &render); err != nil {
		return nil, err
	}
	return render.Seal(), nil
}
