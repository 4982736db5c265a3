notebook: genetic_correlation
title: Six GWAS on chromosome 22
description: >
  Two GWAS of height in different people, one of body mass index, one of type 2 diabetes, and two of diabetes as a
  model predicts it. One prediction is for the people of the diabetes GWAS and the other is not, so the truth about
  sample overlap is known. All six cover chromosome 22 only.
credit: >
  Height in UK Biobank is from Jiang et al. (2019). The GIANT consortium's height and body mass index are, by their
  sample sizes, Wood et al. (2014) and Locke et al. (2015), as distributed with Popcorn. The diabetes GWAS are from
  UK Biobank (Miao et al. 2024). LD scores (Bulik-Sullivan et al. 2015) and genotypes are of 1000 Genomes Europeans,
  and LD blocks are from Berisa and Pickrell (2016).
parameters:
  traits: [height, giant_height, giant_bmi, t2d, t2d_predicted_same_people, t2d_predicted_other_people]
  ld_scores: eur
  panel: eur489_chr22
  ld_blocks: eur_blocks
