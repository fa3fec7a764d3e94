# frozen_string_literal: true

require "gpuarr/rspec"

RSpec.describe "The RSpec matchers" do
  nan = Float::NAN
  infinity = Float::INFINITY

  def failure_of(actual, matcher)
    expect(matcher.matches?(actual)).to be false
    matcher.failure_message
  end

  describe "eq_array" do
    it "passes for the same elements, in an array or in nested Arrays" do
      rows = [[0, 2], [1, 3]]

      expect(Gpuarr::Int32.new(2, 2).seq.transpose).to eq_array(Gpuarr::Int32[*rows]).and eq_array(rows)
      expect(Gpuarr::SFloat[0.1, nan, infinity]).to eq_array([0.1, nan, infinity])
      expect(Gpuarr::SComplex[0.1 + 2i]).to eq_array([0.1 + 2i])
      expect(Gpuarr::Bit[1, 0]).to eq_array(Gpuarr::Bit[1, 0]).and eq_array([1, 0])
      expect(Gpuarr::RObject[:a, "b"]).to eq_array([:a, "b"])
      expect(Gpuarr::DFloat.cast(2)).to eq_array(Gpuarr::DFloat.cast(2))
      expect(Gpuarr::DFloat[]).to eq_array([])
    end

    it "shows the shapes and the first elements that differ" do
      actual = Gpuarr::Int32.new(3, 4).seq

      expect(failure_of(actual, eq_array(actual.clip(0, 4)))).to eq(<<~TEXT.chomp)
        expected Gpuarr::Int32 of shape [3, 4] to equal Gpuarr::Int32 of shape [3, 4], but 7 of 12 elements differ:
          at [1, 1]: expected 4, got 5
          at [1, 2]: expected 4, got 6
          at [1, 3]: expected 4, got 7
          at [2, 0]: expected 4, got 8
          at [2, 1]: expected 4, got 9
          ...
      TEXT
    end

    it "fails for another shape, class or kind of value" do
      expect(failure_of(Gpuarr::Int8[1, 1], eq_array([1])))
        .to eq("expected Gpuarr::Int8 of shape [2] to equal an Array of shape [1], but the shapes differ")
      expect(failure_of(Gpuarr::Int8[1], eq_array(Gpuarr::Int16[1]))).to end_with("the classes differ")
      expect(failure_of([1], eq_array([1]))).to start_with("expected [1] to").and end_with("not an array of gpuarr's")
    end

    it "neither truncates, wraps nor pads what is expected" do
      expect(failure_of(Gpuarr::Int32[1], eq_array([1.5]))).to end_with("expected 1.5, got 1")
      expect(Gpuarr::UInt32[2**32 - 1]).not_to eq_array([-1])
      expect(Gpuarr::Int64[2**60]).not_to eq_array([2**60 + 1])
      expect(Gpuarr::DFloat[1]).not_to eq_array([1 + 1i])
      expect(Gpuarr::DFloat[1, nan]).not_to eq_array([nan, 1])
      expect(Gpuarr::Int32[[1, 2], [3, 4]]).to eq_array([Gpuarr::Int32[1, 2], [3..4]])
      expect { eq_array([[1, 2], [3]]) }.to raise_error(ArgumentError, /rows .* differ in length/)
    end

    it "leaves an inplace array as it was" do
      bits = Gpuarr::Bit[0, 1].inplace!

      expect(bits).not_to eq_array(Gpuarr::Bit[0, 0])
      expect(bits.to_a).to eq([0, 1])
    end
  end

  describe "be_close_to_array" do
    it "allows half the digits of the less precise class by default" do
      expect(Gpuarr::SFloat[1.0003]).to be_close_to_array([1])
      expect(Gpuarr::DFloat[1.0003]).to be_close_to_array(Gpuarr::SFloat[1])
      expect(Gpuarr::SFloat[1.0004]).not_to be_close_to_array([1])
      expect(Gpuarr::DComplex[1 + 1e-8i]).to be_close_to_array([1])
      expect(Gpuarr::DComplex[1 + 2e-8i]).not_to be_close_to_array([1])
      expect(Gpuarr::DFloat[1e-300]).not_to be_close_to_array([0])
    end

    it "uses only the tolerances that it is given" do
      expect(Gpuarr::DFloat[0.01, 102]).to be_close_to_array([0, 100], rtol: 0.02, atol: 0.01)
      expect(Gpuarr::SFloat[10_001]).not_to be_close_to_array([10_000], atol: 0.5)
      expect(Gpuarr::UInt8[1]).to be_close_to_array(Gpuarr::UInt8[2], atol: 1)
      expect { be_close_to_array([1], rtol: -1) }.to raise_error(ArgumentError, /rtol must be .* not -1/)
    end

    it "tells apart integers that are one Float" do
      time = 1_700_000_000_000_000_000

      expect(Gpuarr::Int64[time + 10, 1]).to be_close_to_array([time, 2], atol: 10)
      expect(Gpuarr::Int64[time + 11]).not_to be_close_to_array([time], atol: 10)
      expect(Gpuarr::UInt64[time - 1]).not_to be_close_to_array(Gpuarr::Int64[time], atol: 0)
    end

    it "matches an infinity or NaN only with its like" do
      values = [infinity, -infinity, nan, 1.0]
      close = values.product(values).select { |a, b| be_close_to_array([b], rtol: 1).matches?(Gpuarr::DFloat[a]) }

      expect(close.inspect).to eq(values.zip(values).inspect)
    end

    it "shows the tolerances" do
      expect(failure_of(Gpuarr::DFloat[1, 2.5], be_close_to_array([1, 2], atol: 0.1))).to eq(<<~TEXT.chomp)
        expected Gpuarr::DFloat of shape [2] to be close to an Array of shape [2] (rtol 0, atol 0.1), but 1 of 2 elements differ:
          at [1]: expected 2, got 2.5
      TEXT
    end
  end

  it "compose, and explain a negated failure" do
    expect(weights: Gpuarr::DFloat[1, 2]).to match(weights: eq_array([1, 2]))
    expect { expect(Gpuarr::Int8[1]).not_to eq_array([1]) }.to raise_error(/not to equal an Array of shape \[1\]/)
  end

  it "need one require in a user's suite" do
    suite = 'require "gpuarr/rspec"; RSpec.describe("a") { it { expect(Gpuarr::Int8[1]).to eq_array([2]) } }'
    output, = Open3.capture2e(*Scripts::RUBY, "-rrspec/autorun", "-e", suite, chdir: __dir__)

    expect(output).to include("at [0]: expected 2, got 1", "1 example, 1 failure")
  end
end
