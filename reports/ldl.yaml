notebook: fine_mapping
title: LDL cholesterol, with a panel that does not fit
description: >
  One megabase of chromosome 1 in a meta-analysis of about 1.2 million Europeans, with LD from only 503 Europeans of the
  1000 Genomes Project. At that size small errors in LD look like extra signals, and the cohorts differ from variant to
  variant. The report shows which z-scores contradict the panel, and what can still be said. Positions are in GRCh37.
credit: >
  GWAS: the Global Lipids Genetics Consortium. Genotypes: the 1000 Genomes Project. Both as cut to this locus in the
  repository zhwm/RSparsePro_LD (CC BY 4.0).
parameters:
  sumstats: ldl
  panel: ldl_panel
  region: 1:25268937-26268937
