# frozen_string_literal: true

RSpec.describe "A reduction's bits", fusion: :on do
  def noise(*shape) = Gpuarr::SFloat.new(*shape).rand(-1, 1).evaluate

  around { |example| two_devices? ? Gpuarr.with_device(:cuda, &example) : example.run }

  it "are the same each time, and once the array is stored" do
    y = Gpuarr::NMath.sin(Gpuarr::SFloat.new(300, 700).seq.evaluate[true, 1..])

    expect([*Array.new(6) { y.sum }, y.evaluate.sum].uniq.size).to eq 1
  end

  [1000, 1025, 5000, 8193, 70_000].each do |size|
    it "do not depend on whether #{size} elements are stored" do
      y = noise(size) * 3
      read = -> { [y.sum, y.mean, y.var, y.rms, y.dot(y), y.reshape(1, size).sum(axis: 1)[0]] }

      expect(read.call).to eq(y.evaluate.then { read.call })
    end

    it "do not depend on whether a transposed result of #{size} rows has been read in row-major order" do
      y = noise(3, size).transpose * 3
      read = -> { [y.sum, y.mulsum(y), y.sum(axis: 0).to_a] }

      expect(read.call).to eq(y.to_binary.then { read.call })
    end

    it "do not depend on whether a selection from #{size} elements has been counted" do
      y = noise(size).then { _1[_1 > -0.9] }

      expect([y.sum, y.mean]).to eq(y.size.then { [y.sum, y.mean] })
    end
  end

  it "do not depend on when Ruby collects" do
    totals = [nil, 7, 50].map do |every|
      Gpuarr::NArray.srand(1)
      changes = Array.new(200) do |turn|
        GC.start(full_mark: false) if every && (turn % every).zero?
        Gpuarr.trim if every && turn == every
        (noise(100, 200) - noise(100, 200)) / noise(100, 200)[0, true]
      end
      changes.map(&:sum)
    end

    expect(totals.uniq.size).to eq 1
  end
end
