# frozen_string_literal: true

require "json"

RSpec.describe Gpuarr::FFT do
  fft = described_class

  def signal(shape, complex: true)
    return (complex ? Gpuarr::DComplex : Gpuarr::DFloat).zeros(*shape) if shape.include?(0)

    values = Array.new(shape.reduce(:*)) do |k|
      real = (7 * k * k + 3 * k) % 11 - 5.0
      complex ? Complex(real, (5 * k * k + k) % 13 - 6.0) : real
    end
    Gpuarr::NArray.cast(values).reshape(*shape)
  end

  # Compared in plain Ruby, so that the GPU compiles nothing for it.
  def error(actual, expected)
    actual.to_a.flatten.zip(expected.to_a.flatten).map { |value, other| (value - other).abs }.max || 0
  end

  single = { Gpuarr::DFloat => Gpuarr::SFloat, Gpuarr::DComplex => Gpuarr::SComplex }
  recorded = File.readlines("#{__dir__}/fixtures/fft/numpy.jsonl").map { JSON.parse(_1, symbolize_names: true) }

  recorded.group_by { _1[:function] }.each do |function, cases|
    it "gives NumPy's #{function}, in both precisions and from views" do
      cases.each do |row|
        input = signal(row[:shape], complex: row[:complex])
        type = row[:imag] ? Gpuarr::DComplex : Gpuarr::DFloat
        expected = row[:imag] ? row[:real].zip(row[:imag]).map { Complex(*_1) } : row[:real]
        forms = [[input, type, 1e-9], [single[input.class].cast(input), single[type], 1e-4]]
        forms += %i[reverse transpose].map { [input.send(_1).dup.send(_1), type, 1e-9] } unless input.empty?
        forms.each do |array, result_type, tolerance|
          result = fft.public_send(function, array, **row[:options])

          expect([result.class, result.shape]).to eq([result_type, row[:result_shape]]), row.inspect
          expect(error(result, expected)).to be < tolerance, "#{row} gives #{result.to_a}"
          expect(array.to_a).to eq(input.to_a)
        end
      end
    end
  end

  # Primes, long and short lines, and columns in every number that a back end treats in its own way.
  [[[1009], 0], [[3, 4096], 1], [[2050, 6], 1], [[64, 70], 0], [[300, 3], 0], [[5, 30, 41], 1], [[700, 4, 2], 1],
   [[17_000, 2], 0]].each do |shape, axis|
    it "finds the one frequency in each line along axis #{axis} of #{shape}" do
      length = shape[axis]
      along = ->(array) { array.reshape(*Array.new(shape.size) { _1 == axis ? array.size : 1 }) }
      heights = Gpuarr::DFloat.new(*shape.dup.tap { _1[axis] = 1 }).seq(1)
      angles = along[Gpuarr::DFloat.new(length).seq * (2 * Math::PI / length)]
      peak = heights * along[Gpuarr::DFloat.new(length).seq.eq(1)]
      wave = heights * Gpuarr::NMath.cos(angles)
      half = fft.rfft(wave, axis:, norm: :forward)

      expect(error(fft.fft(heights * Gpuarr::NMath.exp(angles * 1i), axis:, norm: :forward), peak)).to be < 1e-9
      expect(error(half * 2, peak.swapaxes(0, axis)[0..(length / 2), false].swapaxes(0, axis))).to be < 1e-9
      expect(error(fft.irfft(half, n: length, axis:, norm: :forward), wave)).to be < 1e-9
    end
  end

  it "transforms many short real lines as it does complex ones" do
    (1..9).each do |length|
      lines = signal([300, length], complex: false)
      half = fft.rfft(lines)

      expect(error(half, fft.fft(lines)[true, 0..(length / 2)])).to be < 1e-12
      expect(error(fft.irfft(half, n: length), lines)).to be < 1e-12
    end
  end

  it "transforms several axes as it does one after another, even a spectrum that no real signal has" do
    spectrum = signal([2, 32, 16, 33])
    partly = fft.ifft(fft.ifft(spectrum, axis: 1), axis: 2)

    expect(error(fft.ifft2(spectrum, axes: [1, 2]), partly)).to be < 1e-12
    expect(error(fft.irfftn(spectrum, axes: [1, 2, 3]), fft.irfft(partly))).to be < 1e-12
  end

  [[48, 66], [131, 35], [20, 262], [5, 131]].each do |shape|
    it "transforms a real matrix of #{shape} as it does one axis after the other" do
      real, spectrum = [false, true].map { signal(shape, complex: _1) }
      back = fft.irfft(fft.ifft(spectrum, axis: 0), n: shape.last)

      expect(error(fft.rfft2(real), fft.fft(fft.rfft(real), axis: 0))).to be < 1e-9
      expect(error(fft.irfft2(spectrum, s: shape), back)).to be < 1e-12
      expect(spectrum).to eq(signal(shape))
    end
  end

  [[[260, 1024], 1], [[1027, 260], 0], [[2, 1026, 130], 1]].each do |shape, axis|
    it "gives many long real signals of #{shape} the spectra that they have as complex ones" do
      real = Gpuarr::DFloat.new(*shape).rand(-1, 1)

      %i[fft ifft].product([real, real.transpose.dup.transpose]).each do |function, array|
        wanted, found = [Gpuarr::DComplex.cast(real), array].map { fft.public_send(function, _1, axis:, norm: :ortho) }
        expect((found - wanted).abs.max).to be < 1e-13
      end
    end
  end

  it "ignores the imaginary parts that a real signal's spectrum cannot have" do
    [16, 256, 8192].each do |length|
      spectrum = Gpuarr::SComplex.zeros(3, length / 2 + 1)
      spectrum[true, [0, -1]] = 5i

      expect(fft.irfft(spectrum).to_a.flatten.uniq).to eq([0])
    end
  end

  it "takes reals at an odd offset, index views and fields of records" do
    values = Gpuarr::SFloat.cast(signal([9], complex: false))
    records = Gpuarr::Struct.new { int8 :flag; sfloat :value }.zeros(8) # rubocop:disable Style/Semicolon
    records.value = values[1..]

    [values[1..], values[[*1..8]], records.value].each do |view|
      expect(error(fft.rfft(view), fft.rfft(values.to_a.drop(1)))).to be < 1e-5
    end
  end

  it "takes integers and bits in double precision, and half floats in single" do
    types = [Gpuarr::Int8, Gpuarr::Bit, Gpuarr::HFloat, Gpuarr::BFloat]
    spectra = types.map { fft.fft(_1[1, 0]) }

    expect(spectra.map(&:class)).to eq([Gpuarr::DComplex, Gpuarr::DComplex, Gpuarr::SComplex, Gpuarr::SComplex])
    expect(spectra.map(&:to_a)).to all(eq([1, 1]))
  end

  it "takes Rationals in an Array" do
    expect(fft.fft([1.5r, 0.5r]).to_a).to eq([2, 1])
  end

  it "leaves an array that is flagged inplace as it was" do
    %i[fft ifft irfft hfft fftn irfftn fftshift].each do |function|
      input = Gpuarr::DComplex[1i, 2].inplace
      fft.public_send(function, input)
      expect(input.to_a).to eq([1i, 2]), function.to_s
    end
  end

  it "stays right through more lengths than it keeps plans for" do
    lengths = [*1..40, 1, 2]

    expect(lengths.map { fft.fft(Gpuarr::DComplex.cast([1] * _1))[0].real.round(9) }).to eq(lengths)
  end

  it "keeps a spectrum when its signal is written" do
    samples = Gpuarr::DComplex.ones(2048)
    spectrum = fft.ifft(samples)
    samples[0] = 100

    expect(spectrum[0]).to eq(1)
  end

  it "is one launch over a batch of contiguous signals" do
    signals = signal([4, 8, 64]).evaluate

    expect(stats_of { fft.fft2(signals).evaluate }).to include(launches: 1)
  end

  it "gives NumPy's frequencies" do
    expect(fft.fftfreq(5, d: 0.1).to_a).to eq([0, 2, 4, -4, -2])
    expect(fft.fftfreq(1).to_a).to eq([0])
    expect(fft.rfftfreq(5, d: 0.1).to_a).to eq([0, 2, 4])
  end

  {
    "a length of 0" => [ArgumentError, /positive Integer, not 0/, -> { fft.fft([1, 2], n: 0) }],
    "an empty axis" => [ArgumentError, /not 0/, -> { fft.fft(Gpuarr::DFloat.zeros(2, 0)) }],
    "one term with no length" => [ArgumentError, /not 0/, -> { fft.irfft([1]) }],
    "a length that is no Integer" => [ArgumentError, /not 2.5/, -> { fft.fftfreq(2.5) }],
    "a length beyond any array" => [ArgumentError, /too many elements/, -> { fft.fft([1], n: 2**60) }],
    "a length beyond memory" => [Gpuarr::OutOfMemoryError, /out of/, -> { fft.fft([1], n: 2**44) }],
    "an unknown norm" => [ArgumentError, /norm.*:unit/, -> { fft.hfft([1, 2], norm: :unit) }],
    "too few lengths" => [ArgumentError, /1 lengths for 2 axes/, -> { fft.fft2([[1]], s: [1]) }],
    "a missing axis" => [Gpuarr::NArray::DimensionError, /-2 is not an axis.*\[2\]/, -> { fft.fft2([1, 2]) }],
    "a repeated axis" => [Gpuarr::NArray::DimensionError, /none twice/, -> { fft.fftn([1, 2], axes: [0, -1]) }],
    "complex input to a real transform" => [TypeError, /DComplex/, -> { fft.rfft([1i, 2]) }],
    "rows of unequal length" => [Gpuarr::NArray::ShapeError, /rows of one length/, -> { fft.fft([[1, 2], [3]]) }],
    "objects" => [TypeError, /array of numbers/, -> { fft.fft(Gpuarr::RObject["a"]) }],
    "an unfilled array" => [RuntimeError, /never filled/, -> { fft.fft(Gpuarr::DFloat.new(4)) }],
    "samples no distance apart" => [ZeroDivisionError, /distance/, -> { fft.rfftfreq(4, d: 0) }]
  }.each do |input, (type, message, call)|
    it("refuses #{input}") { expect(&call).to raise_error(type, message) }
  end
end
