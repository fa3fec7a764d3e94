# frozen_string_literal: true

require "gpuarr/rspec"
require_relative "../support/sparse_forms"

RSpec.describe Gpuarr::Sparse do
  extend SparseForms

  let(:random) { Gpuarr::Random.new(1) }

  # Small whole numbers, whose sums are exact. The first rows and columns have most of them.
  def triplets(count, shape, type = Gpuarr::DFloat)
    places = shape.map { |length| Gpuarr::Int32.cast(random.uniform(shape: count)**4 * length) }
    [*places, type.cast(random.integers(-3, 4, shape: count))]
  end

  def skewed(count, shape, ...) = described_class.from_triplets(*triplets(count, shape, ...), shape:)

  def expect_matrix(found, dense)
    rows, columns, = found.to_triplets.map(&:to_a)

    expect(found.to_dense).to eq_array(dense)
    expect(rows.zip(columns).each_cons(2).all? { (_1 <=> _2).negative? }).to be(true)
  end

  in_both_forms do
    it "agrees with dense arithmetic on skewed matrices of many jobs" do
      rows, columns, values = triplets(120_000, [700, 500])
      a = described_class.from_triplets(rows, columns, values, shape: [700, 500])
      b = skewed(40_000, [700, 500])
      dense, other = [a, b].map(&:to_dense)
      picks = random.integers(700, shape: 900)

      expect_matrix(a, (rows * 500 + columns).bincount(values, minlength: 350_000).reshape(700, 500))
      expect_matrix(a.transpose, dense.transpose)
      %i[+ - *].each { expect_matrix(a.public_send(_1, b), dense.public_send(_1, other)) }
      expect_matrix(a[picks], dense[picks, true])
      expect_matrix(a[..99].dot(b.transpose), dense[..99, true].dot(other.transpose))
      expect(a.diagonal(-3)).to eq_array(dense.diagonal(-3))
      expect([0, 1].map { a.sum(axis: _1) }).to eq([0, 1].map { dense.sum(axis: _1) })
    end

    [[0, 0], [0, 3], [3, 0], [3, 3]].each do |shape|
      it "computes with an empty matrix of shape #{shape}" do
        zeros = Gpuarr::DFloat.zeros(shape)
        a = described_class.cast(zeros)
        results = [a + a, a * a, a * 2, a * zeros, a.transpose.transpose, a[[*0...shape.first]],
                   Marshal.load(Marshal.dump(a)), a.dot(described_class.eye(shape.last)),
                   described_class.from_triplets([], [], 1.0, shape:), described_class.diags(0.0, shape:)]

        expect(results).to all(have_attributes(shape:, nnz: 0, to_dense: eq_array(zeros)).and(eq(a)))
        expect([a.dot(Gpuarr::DFloat.ones(shape.last)), a.sum(axis: 1)]).to all(eq_array([0] * shape.first))
        expect([a.sum, a.sum(axis: 0).to_a, a.diagonal.to_a]).to eq([0, [0] * shape.last, [0] * shape.min])
      end
    end

    it "multiplies matrices of short rows, some of them empty" do
      a, b = Array.new(2) do
        places = Array.new(2) { random.integers(300, shape: 900) }
        described_class.from_triplets(*places, random.integers(-2, 3, shape: 900), shape: [300, 300])
      end

      expect_matrix(a.dot(b), a.to_dense.dot(b.to_dense))
    end

    it "multiplies an infinity by a missing element as by 0" do
      a, b = [[[0.0, 2, 0]], [[Float::INFINITY, 3, 1]]].map { described_class.cast(_1) }

      expect([a * b, b * a].map(&:to_dense)).to all(eq_array([[Float::NAN, 6, 0]]))
    end

    it "adds an empty matrix on either side" do
      a = described_class.cast([[0, 1], [2, 0]])

      expect([a + (a - a), (a - a) + a]).to all(eq(a))
    end

    it "has more columns than Int32 counts, or than memory could hold" do
      a = described_class.from_triplets([1, 0, 1], [2**40, 5, 2**40], [1, 2, 3], shape: [2, 2**41])
      twice = described_class.cast([[0, 1], [1, 1]]).dot(a + a)

      expect(twice.to_triplets.map(&:to_a)).to eq([[0, 1, 1], [2**40, 5, 2**40], [8, 4, 8]])
      expect(a[1, 2**40]).to eq(4)
    end
  end

  it "has kernels that NVRTC compiles", :cuda_libraries do
    Gpuarr.const_get(:FirstUse).load("sparse/kernels")
    kernels = described_class.const_get(:Kernels)
    places = Gpuarr::Int32[0, 1]
    matrix = [places, places, Gpuarr::DComplex[1, 2]]
    calls = { DIAGONAL: [*matrix, 0, 0], DENSE: [*matrix, 1, matrix.last], TAKE: [*matrix, places, places],
              LENGTHS: [places, places], ADDED: matrix * 2, MERGE: [*matrix * 2, places, 0, *matrix.drop(1)],
              TIMES: matrix * 2, WIDTHS: matrix * 2, PRODUCT: [*matrix * 2, *matrix] }

    expect(calls.map { kernels.const_get(_1).check(*_2, shape: 2) }).to all(include("__global__"))
  end

  it "refuses a product that no memory holds before it computes any" do
    Gpuarr.with_device(:cpu) do
      column = described_class.cast(Gpuarr::DFloat.ones(2**21, 1))

      expect { column.dot(column.transpose) }.to raise_error(Gpuarr::OutOfMemoryError, /#{2**42 * 12} bytes/)
    end
  end

  it "multiplies in halves what has too many terms" do
    a = skewed(300, [20, 20])
    expected = a.dot(a)
    allow(Gpuarr.const_get(:Native)).to receive(:sparse).and_return(nil)
    stub_const("Structure", described_class.const_get(:Structure))
    stub_const("Structure::MOST_TERMS", 200)

    expect(a.dot(a)).to eq(expected)
  end

  [[Gpuarr::SFloat, []], [Gpuarr::DFloat, []], [Gpuarr::Int64, []], [Gpuarr::DFloat, [7]], [Gpuarr::SFloat, [44]],
   [Gpuarr::DComplex, [2]]].each do |type, width|
    it "multiplies #{type} of width #{width} by rows from empty to very long" do
      a = skewed(60_000, [3000, 9000], type)
      x = type.cast(random.integers(-3, 4, shape: [9000, *width]))
      rows, columns, values = a.to_triplets
      terms = x[columns, false] * values.reshape(true, *[1] * width.size)

      expect(a.dot(x)).to eq_array(type.zeros(3000, *width).tap { _1.scatter_add(rows, terms, axis: 0) })
    end
  end

  it "gives a product the same bits each time, in every fusion mode" do
    a = skewed(200_000, [50, 100_000]) / 7
    x = random.normal(shape: 100_000)

    expect((fusion_modes * 2).map { |mode| with_fusion(mode) { a.dot(x * 3).to_binary } }.uniq.size).to eq(1)
  end

  it "multiplies a batch, views and narrow classes as a dense matrix does" do
    a = skewed(9, [3, 4], Gpuarr::Int32)
    x = Gpuarr::DFloat.new(2, 4, 5).seq

    [x, x[0, true, true].reverse, x[1, true, 2], Gpuarr::UInt8[1, 2, 200, 4], [1, 2, 3, 4.5]].each do |operand|
      expect(a.dot(operand)).to eq_array(a.to_dense.dot(Gpuarr::NArray.cast(operand)))
    end
  end

  it "shares nothing with its arguments or with what it hands out" do
    arrays = [Gpuarr::DFloat[5, 6], Gpuarr::Int32[0, 1], Gpuarr::Int32[0, 1, 2]].each(&:inplace!)
    a = described_class.new(*arrays, shape: [2, 2]).freeze
    [a * 2, a.transpose, -a]
    [*arrays, a.data, a.indices, a.indptr, *a.to_triplets].each { _1.fill(9) }

    expect(a.to_dense.to_a).to eq([[5, 0], [0, 6]])
  end

  it "compares by elements, whichever zeros are stored" do
    a = described_class.from_triplets([0, 1], [0, 1], [1, 0], shape: [2, 2])

    expect(a).to eq(described_class.cast([[1.0, 0], [0, 0]]))
    expect([described_class.cast([[0, 1], [0, 0]]), a * 2, a[[0]], a.to_dense]).to all(satisfy { a != _1 })
  end

  it "may follow a number or a dense array" do
    a = described_class.eye(2, type: Gpuarr::SFloat)

    expect([2.5 * a, Gpuarr::SFloat[2.5, 2.5] * a].map(&:data)).to all(eq_array(Gpuarr::SFloat[2.5, 2.5]))
    expect([1 - a, Gpuarr::SFloat[1, 1] - a]).to all(eq_array([[0, 1], [1, 0]]))
  end

  it "widens the classes that it does not store" do
    found = %i[Bit UInt8 UInt32 UInt64 HFloat].map { described_class.cast(Gpuarr.const_get(_1)[[1]]).data.class }

    expect(found).to eq([Gpuarr::Int32, Gpuarr::Int32, Gpuarr::Int64, Gpuarr::Int64, Gpuarr::SFloat])
  end

  {
    "from_triplets([0, 2], [0, 0], 1, shape: [2, 2])" => [IndexError, /row 2 of entry 1 is outside 0...2/],
    "from_triplets([0], [-1], 1, shape: [2, 2])" => [IndexError, /column -1 of entry 0/],
    "from_triplets([0], [2**32], 1, shape: [2, 2])" => [IndexError, /column 4294967296/],
    "from_triplets([0.5], [0], 1, shape: [2, 2])" => [TypeError, /integer positions/],
    "from_triplets([0, 1], [0], 1, shape: [2, 2])" => [Gpuarr::NArray::ShapeError, /2 rows have 1 columns/],
    "from_triplets([0], [0], [1, 2], shape: [2, 2])" => [Gpuarr::NArray::ShapeError, /needs 1 values/],
    "from_triplets([0], [0], nil, shape: [2, 2])" => [TypeError, /numeric class/],
    "from_triplets([], [], 1, shape: [-1, 2])" => [ArgumentError, /two lengths/],
    "from_triplets([], [], 1, shape: [2**32, 2**32])" => [ArgumentError, /two lengths/],
    "new([1], [0], [0, 2, 1], shape: [2, 2])" => [ArgumentError, /3 offsets that ascend from 0 to 1/],
    "new([1], [0], [0, 1], shape: [2, 2])" => [ArgumentError, /3 offsets/],
    "new([1], [2], [0, 1, 1], shape: [2, 2])" => [IndexError, /column 2/],
    "allocate.marshal_load([[1], [7], [0, 1], [1, 1]])" => [IndexError, /column 7/],
    "cast([1, 2])" => [Gpuarr::NArray::DimensionError, /two axes/],
    "cast(Gpuarr::UInt64[[2**63]])" => [RangeError, /no integer above/],
    "diags([1, 2], [0, 0], shape: [2, 2])" => [ArgumentError, /different offset/],
    "diags(Gpuarr::DFloat.zeros(2**40, 0), [0, 1])" => [ArgumentError, /different offset/],
    "diags([[1, 2, 3]], [1], shape: [3, 3])" => [Gpuarr::NArray::ShapeError, /diags cannot broadcast/],
    "eye(2).diagonal(3)" => [ArgumentError, /offset/],
    "eye(2)[2, 0]" => [IndexError, /out of range/],
    "eye(2)[[0, 5]]" => [IndexError, /5/],
    "eye(2).sum(axis: 2)" => [Gpuarr::NArray::DimensionError, /axes 0 and 1/],
    "eye(2).dot([1, 2, 3])" => [Gpuarr::NArray::ShapeError, /\[2, 2\] and \[3\]/],
    "eye(2).dot(Gpuarr::Sparse.eye(3))" => [Gpuarr::NArray::ShapeError, /do not match/],
    "eye(2) + Gpuarr::Sparse.eye(3)" => [Gpuarr::NArray::ShapeError, /differ/],
    "eye(2) * [1, 2, 3]" => [Gpuarr::NArray::ShapeError, /broadcast/],
    "eye(2)[0.5]" => [TypeError, /no row or column/],
    "eye(2, type: Float)" => [TypeError, /such as DFloat/]
  }.each do |code, error|
    it("refuses #{code}") { expect { described_class.instance_eval(code) }.to raise_error(*error) }
  end
end
