package kube

import (
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// Replaced passes every event but the updates of one and the same object. To a watch that was broken,
// an object that was deleted and made again is an update, in which even the generation may be the same.
var Replaced = predicate.Funcs{UpdateFunc: func(change event.UpdateEvent) bool {
	return change.ObjectOld.GetUID() != change.ObjectNew.GetUID()
}}
