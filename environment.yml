# From a clone: `conda env create -f environment.yml` (or micromamba), then `conda activate ldlib`.
name: ldlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - anyascii>=0.3
  - cloudpickle>=3
  - ipykernel>=6.29
  - ipython>=9.3
  - ipywidgets>=8.1
  - jupyterlab>=4.2
  - lazy-loader>=0.4
  - loky>=3.5
  - matplotlib-base>=3.10
  - nbconvert>=7.16.5
  - nbval>=0.11
  - numpy>=2.1
  - pandas>=2.2.3
  - papermill>=2.6
  - platformdirs>=4
  - pooch>=1.8
  - psutil>=5.9
  - pyarrow>=18
  - python-isal>=1.7
  - pyyaml>=6
  - scipy>=1.16
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - typer>=0.16
  - pip
  - pip:
      # conda-forge lacks these, or has them in older versions.
      - bed-reader>=1.1
      - liftover>=1.5
      - math-core>=0.9,<0.10
      - polars>=2.2
      - -e .
