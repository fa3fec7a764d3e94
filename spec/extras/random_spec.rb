# frozen_string_literal: true

RSpec.describe "Gpuarr::Random" do
  def generator(seed = 11) = Gpuarr::Random.new(seed)

  def draws(random)
    [random.uniform(shape: 5), random.integers(2**40, shape: [2, 3]), random.permutation(9)].map(&:to_a)
  end

  it "draws what the same global seed would, in any portions" do
    Gpuarr::NArray.srand(11)
    random = generator

    expect([random.uniform, *random.uniform(shape: 4).to_a]).to eq(Gpuarr::DFloat.new(5).rand.to_a)
    expect(random.normal(2, 3, shape: 3)).to eq(Gpuarr::DFloat.new(3).rand_norm(2, 3))
  end

  it "turns the same uniforms into normals as Box and Muller's formula does" do
    uniforms = generator.uniform(shape: 2000, type: Gpuarr::DComplex).to_a
    wanted = uniforms.map { Complex.polar(Math.sqrt(-2 * Math.log(1 - _1.real)), (_1.imag - 0.5) * 2 * Math::PI) }

    expect((generator.normal(shape: 2000, type: Gpuarr::DComplex) - wanted).abs.max).to be < 1e-14
    expect((generator.normal(shape: 2000) - wanted.map(&:real)).abs.max).to be < 1e-14
  end

  it "does so in single precision, from the top 40 and the last 24 bits of a word" do
    wanted = generator.integers(2**64, shape: 20_000, type: Gpuarr::UInt64).to_a.map do |word|
      open = [((word >> 24) + 1) / 2.0**40].pack("f").unpack1("f")
      Complex.polar(Math.sqrt(-2 * Math.log(open)), (word % 2**24 / 2.0**24 - 0.5) * 2 * Math::PI)
    end
    errors = Gpuarr::DComplex.cast(wanted).then { (generator.normal(shape: 20_000, type: Gpuarr::SComplex) - _1) / _1 }

    expect(errors.abs.max).to be < 6e-7
  end

  it "gives both parts of a single-precision normal one deviation, and no correlation" do
    draws = Gpuarr::DComplex.cast(generator.normal(shape: 200_000, type: Gpuarr::SComplex))

    expect([draws.real.var, draws.imag.var]).to all(be_within(0.015).of(1))
    expect([draws.mean.abs, (draws.real * draws.imag).mean]).to all(be_within(0.015).of(0))
  end

  it "neither disturbs the global numbers nor is disturbed by them" do
    Gpuarr::NArray.srand(1)
    alone = [draws(generator), Gpuarr::NArray.srand(1), Gpuarr::DFloat.new(4).rand.to_a]
    Gpuarr::NArray.srand(1)
    first = Gpuarr::DFloat.new(2).rand

    expect([draws(generator), nil, first.to_a + Gpuarr::DFloat.new(2).rand.to_a]).to eq(alone)
    expect(draws(generator(12))).not_to eq(alone.first)
  end

  it "draws the same on the CPU as on the GPU", :gpu do
    expect(Gpuarr.with_device(:cpu) { draws(generator) }).to eq(draws(generator))
  end

  it "goes on from the same place in a copy, and after a refused draw" do
    random = generator.tap { _1.uniform(shape: 3) }
    copies = [random.dup, Marshal.load(Marshal.dump(random))]

    expect { random.integers(5, 5) }.to raise_error(ArgumentError, /low < high/)
    expect { random.normal(type: Gpuarr::Int32) }.to raise_error(TypeError, /such as .*DFloat/)
    expect(copies.map { draws(_1) }).to all(eq(draws(random)))
  end

  [Gpuarr::BFloat, Gpuarr::HFloat, Gpuarr::SFloat, Gpuarr::DFloat].each do |type|
    it "never rounds a #{type} up to the high end" do
      values = (0..4).map { 1 + _1 * type::EPSILON }
      draws = generator.uniform(values.first, values.last, shape: 4000, type:)

      expect(draws).to be_a(type)
      expect(draws.to_a.tally).to match(values.first(4).to_h { [_1, be_within(120).of(1000)] })
    end
  end

  it "keeps each part of a complex number below its high end" do
    draws = generator.uniform(Complex(2**23, -2**24), Complex(2**23 + 2, 3 - 2**24), shape: 200, type: Gpuarr::SComplex)

    expect([draws.real.minmax, draws.imag.minmax]).to eq([[2**23, 2**23 + 1], [-2**24, 2 - 2**24]])
  end

  it "refuses an interval whose length is not finite" do
    [[-1e308, 1e308], [0, Float::INFINITY], [Float::NAN, 1]].each do |low, high|
      expect { generator.uniform(low, high) }.to raise_error(ArgumentError, /finite in .*DFloat, not/)
    end
    expect { generator.uniform(-3e38, 3e38, type: Gpuarr::SFloat) }.to raise_error(ArgumentError, /finite in .*SFloat/)
  end

  it "refuses a seed that does not fit" do
    [-1, 2**64, 0.5].each { |seed| expect { generator(seed) }.to raise_error(ArgumentError, /not #{seed}/) }
  end

  it "gives every order equally often" do
    random = generator
    counts = Array.new(600) { random.permutation(3).to_a }.tally

    expect(counts.keys).to match_array([0, 1, 2].permutation)
    expect(counts.values).to all(be_between(65, 135))
  end

  [30_000, 70_000].each do |length|
    it "orders #{length} positions by a random key each" do
      keys = generator.integers(2**(64 - length.bit_length), shape: length, type: Gpuarr::UInt64).to_a

      expect(generator.permutation(length).to_a).to eq((0...length).sort_by { [keys[_1], _1] })
    end
  end

  it "shuffles whole slices" do
    rows = Gpuarr::Int32.new(5000, 2).seq
    order = generator.permutation(5000)

    expect(order.sort).to eq(Gpuarr::Int32.new(5000).seq)
    expect((order.diff > 0).count_true).to be_within(100).of(2500)
    expect(rows.transpose.shuffle(axis: 1, random: generator).transpose).to eq(rows[order, true])
    expect(rows.dup.shuffle!(random: generator)).to eq(rows[order, true])
    expect(Gpuarr::Int32.zeros(0, 2).shuffle.shape).to eq([0, 2])
  end
end
