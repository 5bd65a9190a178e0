site_name: pymc_coxmrf
site_dir: out/site
strict: true
# So that the site can be read from a folder, without a server.
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
extra_css: [site.css]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [.ci/listed_options.py]
            docstring_style: numpy
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            docstring_section_style: list
            filters: ["!^_", "!^(of|overview|with_training|passes|by_split|check_paired|describe_slope)$"]
            heading_level: 3
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - index.md
  - Guide:
      - installing.md
      - reading-the-results.md
      - tables.md
      - files.md
      - graphs.md
      - follow-up.md
      - findings.md
      - results.md
      - checks.md
      - graph-and-prior.md
      - prediction.md
      - assessment.md
      - plots.md
      - diagnostics.md
      - command-line.md
      - extending.md
      - from-r.md
  - Reference:
      - api.md
      - model.md
      - priors.md
      - g-prior.md
      - departures.md
      - architecture.md
  - Evidence:
      - accuracy.md
      - calibration.md
      - selection.md
      - performance.md
      - reproduction.md
