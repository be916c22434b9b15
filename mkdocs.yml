# `scripts/check site` builds this. Paths start at the repository's root: see the hook.
site_name: tosa-assay
site_description: A golden model for TOSA, and a way to find why a device disagrees with it
site_dir: build/site
use_directory_urls: false
hooks: [scripts/tooling/site_files.py]
watch: [README.md, CONTRIBUTING.md, CHANGELOG.md]

strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  # It would be loaded from another host.
  highlightjs: false
extra_css: [docs/site.css]

nav:
  - Start:
      - Overview: README.md
      - docs/building.md
      - docs/verdicts.md
      - docs/glossary.md
  - Guides:
      - docs/guides/replace-arms-model.md
      - docs/guides/waveform.md
      - docs/guides/float-device.md
      - docs/guides/mlir.md
      - docs/guides/prove.md
      - docs/guides/nightly.md
  - Commands:
      - docs/running.md
      - docs/inspect.md
      - docs/convert.md
      - docs/diff.md
      - docs/compare.md
      - docs/prove.md
      - docs/export.md
      - docs/check.md
      - docs/generate.md
      - docs/suite.md
  - Formats:
      - docs/dump-formats.md
      - docs/captures.md
      - docs/cases.md
      - docs/errata.md
      - docs/mlir.md
      - docs/versions.md
      - docs/block-scaling.md
      - docs/random-inputs.md
      - docs/files.md
  - How results are judged:
      - docs/causes.md
      - docs/floats.md
      - docs/specification.md
      - docs/operators.md
      - docs/rules.md
  - Interfaces:
      - docs/python.md
      - docs/library.md
      - docs/cosim.md
      - docs/custom-operators.md
  - Project:
      - docs/compatibility.md
      - docs/conformance.md
      - docs/performance.md
      - docs/limits.md
      - docs/stability.md
      - CHANGELOG.md
  - Contributing:
      - CONTRIBUTING.md
      - docs/architecture.md
      - docs/extending.md
      - docs/testing.md
