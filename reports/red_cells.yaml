notebook: partitioned_heritability
title: Where the heritability of a red cell trait lies
description: >
  A trait of 383,290 people in UK Biobank, on all 22 autosomes. Its source does not name it, but its strongest loci are
  those of red cell count. Variants are classed as coding, conserved among mammals or repressed, each split into common
  and low-frequency ones. The files hold only 182,298 variants and count no others, so the shares and enrichments are of
  that subset, and the total is far below the trait's heritability.
credit: >
  GWAS, annotations and LD scores: the example data of PolyFun (Weissbrod et al. 2020; MIT licence), from UK Biobank and the
  baseline-LF model (Gazal et al. 2018).
parameters:
  trait: red_cells
  ld_scores: [red_cells_scores]
