import axes from './axes.wgsl';
import block from './block.wgsl';
import blockIn from './block-in.wgsl';
import blockOut from './block-out.wgsl';
import blockSpread from './block-spread.wgsl';
import classLoss from './class-loss.wgsl';
import divisor from './divisor.wgsl';
import elements from './elements.wgsl';
import finish from './finish.wgsl';
import flatLoss from './flat-loss.wgsl';
import focal from './focal.wgsl';
import gaussian from './gaussian.wgsl';
import int64 from './int64.wgsl';
import label from './label.wgsl';
import logarithm from './logarithm.wgsl';
import matmulOperand from './matmul-operand.wgsl';
import matrixFault from './matrix-fault.wgsl';
import narrow from './narrow.wgsl';
import nllGradient from './nll-gradient.wgsl';
import operand from './operand.wgsl';
import partials from './partials.wgsl';
import prelude from './prelude.wgsl';
import row from './row.wgsl';
import rowIn from './row-in.wgsl';
import rowOut from './row-out.wgsl';
import scalar from './scalar.wgsl';
import scale from './scale.wgsl';
import seat from './seat.wgsl';
import shelf from './shelf.wgsl';
import softmax from './softmax.wgsl';
import squareTiles from './square-tiles.wgsl';
import stridedSum from './strided-sum.wgsl';
import sum from './sum.wgsl';
import team from './team.wgsl';
import tensorIn from './tensor-in.wgsl';
import tensorOut from './tensor-out.wgsl';
import totals from './totals.wgsl';
import triangleOut from './triangle-out.wgsl';
import triangleSolo from './triangle-solo.wgsl';
import triangleTeam from './triangle-team.wgsl';
import triangle from './triangle.wgsl';
import view from './view.wgsl';
import widen from './widen.wgsl';

/** The files that shaders can `#include`. */
export const LIBRARY: Readonly<Record<string, string>> = {
  axes,
  block,
  'block-in': blockIn,
  'block-out': blockOut,
  'block-spread': blockSpread,
  'class-loss': classLoss,
  divisor,
  elements,
  finish,
  'flat-loss': flatLoss,
  focal,
  gaussian,
  int64,
  label,
  logarithm,
  'matmul-operand': matmulOperand,
  'matrix-fault': matrixFault,
  narrow,
  'nll-gradient': nllGradient,
  operand,
  partials,
  prelude,
  row,
  'row-in': rowIn,
  'row-out': rowOut,
  scalar,
  scale,
  seat,
  shelf,
  softmax,
  'square-tiles': squareTiles,
  'strided-sum': stridedSum,
  sum,
  team,
  'tensor-in': tensorIn,
  'tensor-out': tensorOut,
  totals,
  triangle,
  'triangle-out': triangleOut,
  'triangle-solo': triangleSolo,
  'triangle-team': triangleTeam,
  view,
  widen,
};
