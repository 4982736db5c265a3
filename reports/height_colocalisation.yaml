notebook: colocalisation
title: Do two GWAS of height agree around 22:45.8 Mb?
description: >
  A positive control: UK Biobank and the GIANT consortium measured the same trait, so they should share their causal
  variants. Both are limited to HapMap3 variants, and LD comes from 378 Europeans of the 1000 Genomes Project. Positions
  are in GRCh37.
credit: >
  UK Biobank GWAS (fastGWA, Jiang et al. 2019) and 1000 Genomes genotypes: as distributed with magenpy (MIT licence).
  GIANT consortium GWAS (by its sample size, Wood et al. 2014): as cut to chromosome 22 in the repository brielin/Popcorn.
parameters:
  traits: [height, giant_height]
  panel: eur378_chr22
  region: 22:45300000-46300000
