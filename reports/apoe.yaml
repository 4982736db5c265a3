notebook: fine_mapping
title: Fine-mapping dementia at APOE
description: >
  A locus whose answer is known: rs429358 defines the APOE ε4 allele. The GWAS is of self-reported dementia,
  Alzheimer's disease or cognitive impairment in 420,473 Europeans of UK Biobank. It has few cases, so the signal is
  modest. LD comes from 503 Europeans of the 1000 Genomes Project. Positions are in GRCh37.
credit: >
  GWAS: the Pan-UK Biobank team, phenotype 20002-1263. Genotypes: the 1000 Genomes Project. Both as cut to this locus in
  the repository westonelison/CSE_284_Finemapping (MIT licence).
parameters:
  sumstats: apoe
  panel: apoe_panel
  region: 19:44900000-45950000
