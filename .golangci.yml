version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, funlen, gocognit, misspell, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    errcheck:
      # Text for people: there is nowhere to report that it could not be written.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    funlen: {lines: 70, statements: 50}
    gocognit: {min-complexity: 30}
    nolintlint: {require-explanation: true, require-specific: true}
    revive:
      rules:
      - name: exported
      - name: package-comments
      - name: unused-parameter
      - name: var-naming
      - name: indent-error-flow
    staticcheck:
      dot-import-whitelist: [github.com/croft-dev/croft/internal/testbed]
    depguard:
      rules:
        pure:
          files: ["**/internal/render/**", "**/internal/plan/**", "**/internal/convert/**", "!$test"]
          deny:
          - {pkg: sigs.k8s.io/controller-runtime, desc: this package knows no cluster}
          - {pkg: k8s.io/client-go/rest, desc: this package knows no cluster}
          - {pkg: k8s.io/client-go/dynamic, desc: this package knows no cluster}
          - {pkg: k8s.io/client-go/kubernetes, desc: this package knows no cluster}
          - {pkg: k8s.io/client-go/discovery, desc: this package knows no cluster}
          - {pkg: github.com/croft-dev/croft/internal/kube, desc: this package knows no cluster}
          - {pkg: github.com/croft-dev/croft/internal/apply, desc: data flows from source to render to plan to apply}
        tenancy:
          files: ["**/internal/tenancy/**"]
          deny:
          - {pkg: github.com/croft-dev/croft/internal/delivery, desc: tenancy and delivery meet in identity}
        delivery:
          files: ["**/internal/delivery/**"]
          deny:
          - {pkg: github.com/croft-dev/croft/internal/tenancy, desc: tenancy and delivery meet in identity}
  exclusions:
    presets: [std-error-handling]
    rules:
    - path: _test\.go
      linters: [funlen]
formatters:
  enable: [gofmt]
