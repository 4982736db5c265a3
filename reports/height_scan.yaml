notebook: fine_mapping
title: Fine-mapping height on chromosome 22
description: >
  Every significant locus of a UK Biobank GWAS of standing height, fine-mapped with LD from 378 Europeans of the
  1000 Genomes Project. Both are limited to HapMap3 variants, so this shows where the signals are, not what causes them.
credit: >
  GWAS: UK Biobank, analysed with fastGWA (Jiang et al. 2019). Genotypes: the 1000 Genomes Project. Both as distributed
  with magenpy (MIT licence).
parameters:
  sumstats: height
  panel: eur378_chr22
