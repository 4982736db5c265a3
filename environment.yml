# From a clone: `conda env create -f environment.yml` (or micromamba), then `conda activate ldlib`.
name: ldlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - cloudpickle>=3
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - jupyterlab>=4.2
  - loky>=3.5
  - matplotlib-base>=3.9
  - nbconvert>=7.16
  - nbval>=0.11
  - numpy>=2.1
  - pandas>=2.2
  - papermill>=2.6
  - platformdirs>=4
  - pooch>=1.8
  - pyarrow>=18
  - python-isal>=1.7
  - pyyaml>=6
  - scipy>=1.16
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - typer>=0.15
  - pip
  - pip:
      # conda-forge lacks these, or has them in older versions.
      - bed-reader>=1.1
      - liftover>=1.5
      - math-core>=0.9,<0.10
      - polars>=2.0
      - -e .
