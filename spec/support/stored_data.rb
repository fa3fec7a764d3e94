# frozen_string_literal: true

# What the files in spec/fixtures/stored hold.
module StoredData
  def self.signed(bits) = [[0, 1, -2], [3, -2**(bits - 1), 2**(bits - 1) - 1]]

  def self.unsigned(bits) = [[0, 1, 2], [3, 2**(bits - 1), 2**bits - 1]]

  def self.floats(least, most) = [[0.0, 1.5, -2.0], [least, most, -Float::INFINITY]]

  def self.complexes(rows) = rows.map { |row| row.zip(row.rotate).map { Complex(*_1) } }

  SINGLES = floats(2.0**-149, (2 - 2.0**-23) * 2.0**127)
  DOUBLES = floats(2.0**-1074, Float::MAX)

  ELEMENTS = {
    "Bit" => [[1, 0, 0], [1, 1, 0]],
    **[8, 16, 32, 64].flat_map { [["Int#{_1}", signed(_1)], ["UInt#{_1}", unsigned(_1)]] }.to_h,
    "HFloat" => floats(2.0**-24, 65_504.0), "BFloat" => floats(2.0**-133, (2 - 2.0**-7) * 2.0**127),
    "SFloat" => SINGLES, "DFloat" => DOUBLES, "SComplex" => complexes(SINGLES), "DComplex" => complexes(DOUBLES),
    "RObject" => [[nil, :a, "é"], [2**70, Rational(1, 3), 0.5]]
  }.freeze

  Particle = Gpuarr::Struct.new do
    int8 :kind
    dfloat :position, [2]
  end
  RECORDS = [[1, [3.0, 4.5]], [-2, [0.0, 1.0]]].freeze

  PICTURES = {
    "grey.png" => [Gpuarr::UInt8, unsigned(8)], "grey16.png" => [Gpuarr::UInt16, unsigned(16)],
    "rgba.png" => [Gpuarr::UInt8, [[[1, 2, 3, 4], [255, 128, 0, 255]]]]
  }.freeze
end
