variable "release" {
  type    = number
  default = 0
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_internet_gateway" "main" {
  vpc_id = aws_vpc.main.id
  tags   = { Release = var.release }
}

resource "aws_subnet" "zone" {
  count      = 4
  vpc_id     = aws_vpc.main.id
  cidr_block = cidrsubnet(aws_vpc.main.cidr_block, 8, count.index)
}

resource "aws_route_table" "zone" {
  count  = 2
  vpc_id = aws_vpc.main.id
}

resource "aws_route" "out" {
  route_table_id         = aws_route_table.zone[0].id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.main.id
}

resource "aws_route_table_association" "zone" {
  count          = 4
  subnet_id      = aws_subnet.zone[count.index].id
  route_table_id = aws_route_table.zone[count.index % 2].id
}

resource "aws_security_group" "tier" {
  count  = 2
  name   = "tier-${count.index}"
  vpc_id = aws_vpc.main.id
}

output "vpc_id" {
  value = aws_vpc.main.id
}
