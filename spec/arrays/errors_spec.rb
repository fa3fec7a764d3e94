# frozen_string_literal: true

RSpec.describe Gpuarr::NArray, "given bad input" do
  shape_error = Gpuarr::NArray::ShapeError
  dimension_error = Gpuarr::NArray::DimensionError

  {
    "shapes that do not broadcast" => [->(a) { a + a.transpose }, shape_error, /\+.*\[2, 3\].*\[3, 2\]/],
    "a source of another shape" => [->(a) { a.store(a.transpose) }, shape_error, /\[2, 3\]/],
    "a mask of another shape" => [->(a) { a[Gpuarr::Bit[1, 0]] }, shape_error, /\[2\].*\[2, 3\]/],
    "matrices that do not chain" => [->(a) { a.dot(a) }, shape_error, /\[2, 3\]/],
    "an index out of range" => [->(a) { a[0, -4] }, IndexError, /-4.*3/],
    "a listed index out of range" => [->(a) { a[[0, 9], true] }, IndexError, /9.*2/],
    "too many subscripts" => [->(a) { a[0, 0, 0] }, IndexError, /3.*2/],
    "a range out of range" => [->(a) { a[true, 1..3] }, RangeError, /1\.\.3.*3/],
    "a step that is not whole" => [->(a) { a[(0..2) % 0.5] }, ArgumentError, /0\.5/],
    "an axis out of range" => [->(a) { a.sum(axis: -3) }, dimension_error, /-3.*2/],
    "a shape of another size" => [->(a) { a.reshape(4, 2) }, ArgumentError, /6.*\[4, 2\]/],
    "a length of -1" => [->(a) { a.reshape(2, -1) }, ArgumentError, /-1.*nil/],
    "nil for a matrix" => [->(a) { a.dot(nil) }, Gpuarr::NArray::CastError, /dot.*nil/],
    "nil in an outer product" => [->(a) { a.outer(nil) }, Gpuarr::NArray::CastError, /outer.*nil/],
    "nil in a Kronecker product" => [->(a) { a.kron(nil) }, Gpuarr::NArray::CastError, /kron.*nil/],
    "nil in linear algebra" => [->(a) { Gpuarr::Linalg.dot(a, nil) }, TypeError, /nil/],
    "an order that is no permutation" => [->(a) { a.transpose(0, 0) }, ArgumentError, /\[0, 0\]/],
    "an Integer that does not fit" => [->(a) { a + 2**40 }, RangeError, /1099511627776 too big.*int/],
    "complex elements" => [->(a) { a.store(a * 1i) }, Gpuarr::NArray::CastError, /DComplex.*Int32/],
    "bounds that cross" => [->(a) { a.inplace.clip(4, 1) }, Gpuarr::NArray::OperationError, /4.*1/],
    "too few bytes" => [->(a) { a.store_binary("abc") }, ArgumentError, /24.*3/],
    "a shape that overflows" => [->(a) { a.class.new(2**40, 2**40) }, RangeError, /1099511627776/],
    "too many axes" => [->(a) { a.class.new([1] * 63) }, ArgumentError, /63.*62/],
    "more elements than memory holds" => [->(a) { a.class.zeros(2**50).to_binary }, Gpuarr::OutOfMemoryError, /bytes/]
  }.each do |input, (call, error, message)|
    it "names the values of #{input}, and changes nothing" do
      a = Gpuarr::Int32.new(2, 3).seq
      expect { call.call(a) }.to raise_error(error, message)
      expect(a.to_a).to eq [[0, 1, 2], [3, 4, 5]]
    end
  end

  describe "that Ruby cannot convert" do
    def complaint
      yield
      raise "nothing was refused"
    rescue TypeError, RangeError => e
      [e.class, e.message]
    end

    # Array#first takes a C long, and Math.sin a double.
    [nil, "1", true, Object.new, Float::NAN, -Float::INFINITY, 1e30, 2**64, -2**100, Complex(1, 2.5)].each do |value|
      it "keeps Ruby's wording for #{value.inspect[0, 8]} as an integer" do
        calls = [-> { Gpuarr::Int64.cast([1, value]) }, -> { Gpuarr::Int32[1].fill(value) },
                 -> { Gpuarr::Int8[1].map { value } }, -> { Gpuarr::DFloat[1].expand_dims(value) }]
        expect(calls.map { complaint(&_1) }).to all eq(complaint { [1].first(value) })
      end
    end

    it "keeps Ruby's wording for the other C types" do
      expect(complaint { Gpuarr::DFloat[1].fill(Complex(1, 2)) }).to eq(complaint { Math.sin(Complex(1, 2)) })
      expect { Gpuarr::Int16[2**31] }.to raise_error(RangeError, /\Ainteger 2147483648 too big to convert to .int'/)
      expect { Gpuarr::UInt32[2**32] }.to raise_error(RangeError, /too big to convert to .unsigned int'/)
      expect { Gpuarr::UInt64[2**64] }.to raise_error(RangeError, /\Abignum too big to convert into .unsigned long'/)
      expect { Gpuarr::DFloat.new(nil) }.to raise_error(TypeError, /\Ano implicit conversion from nil/)
      expect { Gpuarr::DFloat.from_binary(nil) }.to raise_error(TypeError, "wrong argument type nil (expected String)")
    end
  end

  it "lets a jump through while it words or makes an exception" do
    a = Gpuarr::Int32[1]
    jumper = Class.new(Numeric) { def inspect = throw(:out, :worded) }.new
    expect(catch(:out) { a.to_device(jumper) }).to eq :worded

    trace = TracePoint.new(:c_call) { |call| throw :out, :made if call.self.is_a?(IndexError) }
    expect(catch(:out) { trace.enable { a[5] } }).to eq :made
  end

  it "cannot be made without a class of element" do
    expect { described_class.new(3) }.to raise_error(TypeError, /DFloat/)
  end
end
