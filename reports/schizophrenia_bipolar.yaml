notebook: genetic_correlation
title: Schizophrenia and bipolar disorder
description: >
  The genetic correlation of two psychiatric disorders, with their heritabilities on the liability scale. The
  published figure to compare with is 0.79 (SE 0.04), from older GWAS and the whole genome (Bulik-Sullivan et al. 2015).

  These data are 100,000 variants, on chromosome 1 and part of chromosome 2, so the heritabilities are extrapolated.
  Schizophrenia has 53,386 cases and 77,258 controls, whose cohorts' effective sizes sum to about 117,500.
  Bipolar disorder has 41,917 cases and 371,549 controls. Its summed effective size is not to hand, so its
  heritability is the lower bound that pooled counts give.
credit: >
  Both GWAS are from the Psychiatric Genomics Consortium (schizophrenia wave 3, Europeans; bipolar disorder, by its
  sample size Mullins et al. 2021), as distributed with the R package ldsR. LD scores are of 1000 Genomes Europeans
  (Bulik-Sullivan et al. 2015).
parameters:
  ld_scores: eur
  traits:
    - path: schizophrenia
      n_effective: 117500
      prevalence: 0.01
    - path: bipolar
      cases: 41917
      controls: 371549
      prevalence: 0.02
