notebook: colocalisation
title: Which gene explains the lymphocyte signal at 2q24?
description: >
  A GWAS of lymphocyte count in 171,643 people, against the expression of 12 nearby genes in the T cells of 167 people.
  The QTL file is read whole, as the eQTL Catalogue lays it out. It is in GRCh38 and the GWAS is in GRCh37, so its
  positions are lifted. No LD is used, and so each trait is taken to have one signal.
credit: >
  GWAS: study GCST004627 of the GWAS Catalog. QTL: BLUEPRINT, as processed by the eQTL Catalogue. Both as cut to this
  locus in the repository eQTL-Catalogue/colocalisation (Apache licence 2.0).
parameters:
  traits: [lymphocytes, blueprint_t_cells]
