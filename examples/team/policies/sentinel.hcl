policy "private-networks" {
  source            = "./private-networks.sentinel"
  enforcement_level = "hard-mandatory"
}
