# A study of two whole-genome GWAS. Copy this file to the folder that holds them, fill it in, and run:
#
#     ldlib run template.yaml --out my_report
#
# Give the files as they were downloaded. Paths are relative to this file.
notebook: genetic_correlation
title: My two traits
description: What the traits are, and who was studied.
credit: Who made each GWAS, and how they ask to be cited.
parameters:
  ld_scores: eur # or eas, or the folder of your own
  traits:
    - path: first_gwas.tsv.gz
      name: A quantitative trait
      # n: 250000 # only if the file has no sample size
    - path: second_gwas.tsv.gz
      name: A disease
      # prevalence: 0.01 # in the population; adds the liability scale
      # n_effective: 80000 # summed over cohorts. Failing that, give the next two
      # cases: 25000
      # controls: 100000
