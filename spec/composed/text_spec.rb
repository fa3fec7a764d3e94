# frozen_string_literal: true

require "pp" # rubocop:disable Lint/RedundantRequireStatement -- for pretty_inspect

module Gpuarr
  RSpec.describe "arrays as text" do
    def body(array) = array.inspect.split("\n", 2).last

    def with_limits(rows, columns)
      NArray.inspect_rows = rows
      NArray.inspect_cols = columns
      yield
    ensure
      NArray.inspect_rows = 20
      NArray.inspect_cols = 80
    end

    describe "#inspect" do
      it "marks views, and arrays with nothing to show" do
        expect(Int8[1, 2][[]].inspect).to eq("Gpuarr::Int8(view)#shape=[0][]")
        expect(Int8.new(2, 3).inspect).to eq("Gpuarr::Int8#shape=[2,3](empty)")
      end

      it "cuts rows and lines at the limits" do
        with_limits(3, 20) do
          expect(body(Int32.new(2, 2, 9).seq))
            .to eq("[[[0, 1, 2, ...], \n  [9, 10, 11, ...]], \n [[18, 19, ...], \n ...")
        end
      end

      it "prints everything without limits" do
        with_limits(nil, 0) { expect(body(Int32.new(30, 50).seq).scan(/\d+/).size).to eq(1500) }
      end

      it "prints floats as C does" do
        values = DFloat[Float::NAN, -Float::INFINITY, -0.0, 1e-5, 83_550.95, 698.2545, 1_000_005]
        expect(body(values)).to eq("[nan, -inf, -0, 1e-05, 83550.9, 698.255, 1e+06]")
        expect(body(DComplex[Complex(1, -0.0), Complex(0, Float::INFINITY)])).to eq("[1-0i, 0+infi]")
      end

      it "computes only what it prints", fusion: :on do
        huge = DFloat.new(2**20, 2**20).seq * 2
        expect(body(huge)).to start_with("[[0, 2, 4, 6, ").and end_with("...], \n ...")
      end

      it "formats the numbers of a row only until its line is full" do
        native = Gpuarr.const_get(:Native)
        allow(native).to receive(:number_text).and_call_original

        with_limits(1, 20) { expect(body(Int32.new(50).seq(100))).to eq("[100, 101, 102, ...]") }
        expect(native).to have_received(:number_text).exactly(4).times
      end

      it "is what pp prints" do
        [Int8[[1], [2]], RObject[:a]].each { |array| expect(array.pretty_inspect).to eq("#{array.inspect}\n") }
      end
    end

    it "prints debug_info" do
      expect { Int8.new(2, 3).transpose.debug_info }.to output(/shape += \[3, 2\].*view += true/m).to_stdout
    end
  end
end
