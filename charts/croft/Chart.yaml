apiVersion: v2
name: croft
description: Gives each team its slice of a Kubernetes cluster, and keeps it in sync with Git
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
